import { MAX_UPSTREAM_RESPONSE_BYTES } from "#contracts/limits";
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

/** The most that a request may ask to be sent back, as for a large API description. */
export const MAX_DOCUMENT_RESPONSE_BYTES: number = 32 * 2 ** 20;

export function responseLimitOf(request: OutboundRequest & { maxResponseBytes?: number }): number {
  return Math.min(request.maxResponseBytes ?? MAX_UPSTREAM_RESPONSE_BYTES, MAX_DOCUMENT_RESPONSE_BYTES);
}

export interface Order {
  request: OutboundRequest;
  timeoutMs: number;
}

/** A line of JSON, then the body as it is, which spares escaping megabytes. The envelope binds all of it. */
export function encodeOrder({ request: { body, ...head }, timeoutMs }: Order): string {
  return `${JSON.stringify({ head, timeoutMs, hasBody: body !== null })}\n${body ?? ""}`;
}

/** For text whose envelope has been opened, and which `encodeOrder` therefore wrote. */
export function decodeOrder(text: string): Order {
  const end = text.indexOf("\n");
  const { head, timeoutMs, hasBody } = JSON.parse(text.slice(0, end));
  return { request: { ...head, body: hasBody ? text.slice(end + 1) : null }, timeoutMs };
}
