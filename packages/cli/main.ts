import { enableCompileCache } from "node:module";

// Enabled before the rest loads, so that the types are stripped once and not on every command.
enableCompileCache();
const { runProgram } = await import("./program.ts");
await runProgram();
