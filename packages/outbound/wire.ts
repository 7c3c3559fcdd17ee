import type { OutboundRequest } from "#drivers/driver";

/**
 * What passes between a service and egress. Egress answers in headers of its own, and an upstream's travel under a
 * prefix, so nothing that an upstream sends can pass for a word from egress.
 */
export const WIRE = {
  operation: "fetch",
  sender: "postern-sender",
  envelope: "postern-envelope",
  /** With `message`: the request did not leave. */
  refusal: "postern-refusal",
  message: "postern-message",
  failure: "postern-failure",
  status: "postern-status",
  upstreamPrefix: "upstream-",
} as const;

export interface Order {
  request: OutboundRequest;
  timeoutMs: number;
}

/** A line of JSON, then the body as it is, which spares escaping megabytes. The envelope binds all of it. */
export function encodeOrder({ request: { url, method, headers, body }, timeoutMs }: Order): string {
  return `${JSON.stringify({ url, method, headers, timeoutMs, hasBody: body !== null })}\n${body ?? ""}`;
}

/** For text whose envelope has been opened, and which `encodeOrder` therefore wrote. */
export function decodeOrder(text: string): Order {
  const end = text.indexOf("\n");
  const { url, method, headers, timeoutMs, hasBody } = JSON.parse(text.slice(0, end));
  return { request: { url, method, headers, body: hasBody ? text.slice(end + 1) : null }, timeoutMs };
}
