import type { Driver, OutboundRequest } from "../driver.ts";
import { boundAddress, locateDocument } from "../http/described.ts";

/** Following or cancelling a task starts nothing new. Both versions' names are here. */
const TASK_METHODS = new Set(["GetTask", "CancelTask", "tasks/get", "tasks/cancel"]);

function isInvocation({ method, url, body }: OutboundRequest): boolean {
  if (method === "GET") return false;
  try {
    const message = JSON.parse(body ?? "{}");
    if ("jsonrpc" in message) return !TASK_METHODS.has(message.method);
    return "message" in message || !/\/tasks\/[^/]+:cancel$/.test(new URL(url).pathname);
  } catch {
    return true;
  }
}

/** Agent2Agent 1.0 and 0.3, over JSON-RPC or HTTP+JSON. The SDK is loaded when first needed. */
export const a2aDriver: Driver = {
  protocol: "a2a",
  locate: (endpoint) => locateDocument(endpoint, "the agent or its agent card"),
  addressOf: boundAddress,
  isInvocation,
  list: async (context) => (await import("./list.ts")).list(context),
  invoke: async (context, invocation) => (await import("./invoke.ts")).invoke(context, invocation),
};
