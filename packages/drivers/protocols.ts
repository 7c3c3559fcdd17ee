// One line for each protocol.
export { a2aDriver } from "./a2a/driver.ts";
export { acpDriver } from "./acp/driver.ts";
export { grpcDriver } from "./grpc/driver.ts";
export { mcpDriver } from "./mcp/driver.ts";
export { openApiDriver } from "./openapi/driver.ts";
export { sandboxDriver } from "./sandbox/driver.ts";
