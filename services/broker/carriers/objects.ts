export { HeldStream } from "./held-stream.ts";
