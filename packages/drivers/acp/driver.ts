import type { Driver, OutboundRequest } from "../driver.ts";

/** Opening, reopening or stopping a conversation has the agent do nothing. */
const HARMLESS_METHODS = new Set(["initialize", "session/new", "session/load", "session/cancel"]);

function isInvocation({ method, body }: OutboundRequest): boolean {
  if (method === "GET" || method === "DELETE") return false;
  try {
    const message = JSON.parse(body ?? "");
    return "method" in message ? !HARMLESS_METHODS.has(message.method) : !("result" in message || "error" in message);
  } catch {
    return true;
  }
}

/** The Agent Client Protocol, over stdio, WebSocket or HTTP. The SDK is loaded when first needed. */
export const acpDriver: Driver = {
  protocol: "acp",

  locate({ transport, url }) {
    if (transport === "sse")
      return { field: "endpoint.transport", problem: "must be stdio, websocket or streamable_http" };
    return url === null ? { field: "endpoint.url", problem: "An ACP connection needs a URL or a command." } : { url };
  },

  isInvocation,
  list: async (context) => (await import("./list.ts")).list(context),
  invoke: async (context, invocation) => (await import("./invoke.ts")).invoke(context, invocation),
};
