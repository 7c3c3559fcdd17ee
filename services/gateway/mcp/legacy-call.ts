import { isJSONRPCRequest, PerRequestHTTPServerTransport } from "@modelcontextprotocol/server";
import { LEGACY_VERSIONS } from "#drivers/mcp/wire";
import type { Exchange } from "./exchange.ts";
import { HEARTBEAT_MS, streamingIfSlow } from "./hang-up.ts";
import { createServer } from "./server.ts";

/**
 * The SDK's handler answers every 2025-era request with an event stream, which is a large part of what a call costs.
 * So a well-formed call in a session gets the transport that opens a stream only when it must. Null for anything
 * else, which that handler then serves or refuses.
 */
export async function serveLegacyCall(
  request: Request,
  exchange: Exchange,
  message: unknown,
): Promise<Response | null> {
  if (!exchange.session || exchange.method !== "tools/call" || !isJSONRPCRequest(message)) return null;
  const { headers } = request;
  const accept = headers.get("accept") ?? "";
  const plain =
    LEGACY_VERSIONS.some((version) => version === headers.get("mcp-protocol-version")) &&
    headers.get("content-type") === "application/json" &&
    accept.includes("application/json") &&
    accept.includes("text/event-stream") &&
    !Object.keys(message.params?._meta ?? {}).some((key) => key.startsWith("io.modelcontextprotocol/"));
  if (!plain) return null;

  const transport = new PerRequestHTTPServerTransport({ classification: { era: "legacy" }, keepAliveMs: HEARTBEAT_MS });
  await createServer(exchange).connect(transport);
  return streamingIfSlow(transport, transport.handleMessage(message));
}
