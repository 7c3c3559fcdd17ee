import type { Driver } from "../driver.ts";
import { boundAddress, locateDocument } from "../http/described.ts";

/** A REST API that an OpenAPI 3.0 or 3.1 document describes. Each operation is a tool. */
export const openApiDriver: Driver = {
  protocol: "openapi",
  locate: (endpoint) => locateDocument(endpoint, "an OpenAPI document"),
  addressOf: boundAddress,
  // Even a GET may act.
  isInvocation: () => true,
  list: async (context) => (await import("./list.ts")).list(context),
  invoke: async (context, invocation) => (await import("./invoke.ts")).invoke(context, invocation),
};
