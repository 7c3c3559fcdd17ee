import { once } from "node:events";
import { createHttpPassthroughProxy } from "@civic/passthrough-mcp-server";

/** An MCP proxy with no authentication, policy or audit. Its own `start` would listen on every interface. */
export async function startPassThrough(upstreamUrl: string) {
  const { origin, pathname } = new URL(upstreamUrl);
  const target = { transportType: "httpStream", url: origin, mcpPath: pathname } as const;
  const { httpServer } = await createHttpPassthroughProxy({ target, autoStart: false });
  httpServer.keepAliveTimeout = 0;
  await once(httpServer.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${httpServer.address().port}/mcp`,
    close: () => httpServer.close().closeAllConnections(),
  };
}
