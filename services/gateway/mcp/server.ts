import { ProtocolError, ProtocolErrorCode, Server, type Tool } from "@modelcontextprotocol/server";
import { explainRefusal, Refused } from "#contracts/reasons";
import { logFault } from "#log/fault";
import manifest from "../../../package.json" with { type: "json" };
import { askRuntime } from "../runtime.ts";
import { callTool } from "./call-tool.ts";
import type { Exchange } from "./exchange.ts";
import { INSTRUCTIONS, META_TOOLS, metaToolOf } from "./meta-tools.ts";

const PRIVATE = { cacheScope: "private", ttlMs: 0 } as const;

/** The SDK would send a fault's own message to the client. */
function asFault(error: unknown): Refused {
  logFault("mcp", error);
  return new Refused("internal_error");
}

/** An MCP server for one request. It keeps nothing, since the workspace object holds all the state. */
export function createServer(exchange: Exchange): Server {
  const { env, caller, scope } = exchange;
  const server = new Server(
    { name: "postern", version: manifest.version },
    {
      capabilities: { tools: {} },
      instructions: INSTRUCTIONS,
      cacheHints: { "tools/list": PRIVATE, "server/discover": PRIVATE },
    },
  );

  server.setRequestHandler("tools/list", async ({ params }) => {
    const cursor = params?.cursor || undefined;
    const page = await askRuntime(env, caller, "agent.tools", { scope, cursor }).catch(asFault);
    if (page instanceof Refused) {
      const code =
        page.reason === "invalid_request" ? ProtocolErrorCode.InvalidParams : ProtocolErrorCode.InternalError;
      throw new ProtocolError(code, explainRefusal(page));
    }
    // An upstream's tool that has a meta-tool's name is reached through postern_call_tool.
    const tools = (page.tools as Tool[]).filter(({ name }) => !metaToolOf(name));
    return { ...page, tools: cursor === undefined ? [...META_TOOLS, ...tools] : tools };
  });

  server.setNotificationHandler("notifications/cancelled", ({ params }) => {
    if (params.requestId !== undefined) exchange.calls.cancelled(JSON.stringify(params.requestId));
  });

  // The SDK parses the result of a registered handler, which would drop unknown fields and refuse exact numbers.
  server.fallbackRequestHandler = async (request) => {
    if (request.method !== "tools/call") throw new ProtocolError(ProtocolErrorCode.MethodNotFound, "Method not found");
    const { result, outputSchema } = await callTool(exchange, request, asFault);
    return server.projectCallToolResult(result, outputSchema ?? undefined);
  };
  return server;
}
