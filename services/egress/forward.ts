import { type Order, responseLimitOf, WIRE } from "#outbound/wire";
import { isReturned } from "./headers.ts";

/** The sender's clock runs out first, so that it can tell a timeout from a broken connection. */
const GRACE_MS = 1000;

/** Makes the one attempt, and streams back what comes. */
export async function forward({ request, timeoutMs }: Order): Promise<Response> {
  const { url, method, headers, body } = request;
  const signal = AbortSignal.timeout(timeoutMs + GRACE_MS);
  try {
    const sent = new Headers(headers);
    // Some providers' firewalls turn away a request that has none.
    if (!sent.has("user-agent")) sent.set("user-agent", "Postern");
    const upstream = await fetch(new URL(url), { method, headers: sent, body, redirect: "manual", signal });
    const returned = new Headers({ [WIRE.status]: String(upstream.status) });
    for (const [name, value] of upstream.headers) {
      if (isReturned(name)) returned.append(WIRE.upstreamPrefix + name, value);
    }
    return new Response(upstream.body?.pipeThrough(cutOff(responseLimitOf(request))), { headers: returned });
  } catch {
    return new Response(null, { status: 502, headers: { [WIRE.failure]: signal.aborted ? "timeout" : "unreachable" } });
  }
}

/** Ends a body with the chunk that crosses the limit, which is how the sender knows that it did. */
function cutOff(limitBytes: number): TransformStream<Uint8Array, Uint8Array> {
  let bytes = 0;
  return new TransformStream({
    transform(chunk, controller) {
      controller.enqueue(chunk);
      bytes += chunk.byteLength;
      if (bytes > limitBytes) controller.terminate();
    },
  });
}
