import { MAX_UPSTREAM_RESPONSE_BYTES } from "#contracts/limits";
import type { OutboundRequest } from "#drivers/driver";
import { type Claims, type Hop, signEnvelope } from "#envelope/envelope";
import { encodeOrder, responseLimitOf, WIRE } from "./wire.ts";

/** The request certainly did not leave. */
export class EgressRefusal extends Error {
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

const FAILURES = {
  timeout: "The server did not answer in time.",
  unreachable: "The connection to the server failed or was closed.",
  too_large: "The server's response is larger than",
};

/** The request may have left. Reading the response's body can throw this too. */
export class EgressFailure extends Error {
  readonly kind: keyof typeof FAILURES;

  constructor(kind: keyof typeof FAILURES, limitBytes: number = MAX_UPSTREAM_RESPONSE_BYTES) {
    super(kind === "too_large" ? `${FAILURES[kind]} ${limitBytes / 2 ** 20} MiB.` : FAILURES[kind]);
    this.kind = kind;
  }
}

export interface OutboundOptions {
  /** The only origin that the request may go to. */
  origin: string;
  /** For the whole exchange, to the end of the response's body. */
  timeoutMs: number;
  signal?: AbortSignal;
}

/** Sends one request through egress, once. A redirect comes back as it is. Read or cancel the body. */
export async function sendOutbound(
  egress: Fetcher,
  hop: Hop,
  claims: Claims,
  request: OutboundRequest,
  { origin, timeoutMs, signal }: OutboundOptions,
): Promise<Response> {
  const body = encodeOrder({ request, timeoutMs });
  const envelope = await signEnvelope(hop, { ...claims, operation: WIRE.operation, origin }, body).catch(() => {
    throw new EgressRefusal("envelope", `The ${hop.from} service has no usable key for egress.`);
  });
  if (signal?.aborted) throw new EgressRefusal("deadline", "The deadline passed before the request left.");

  const clock = startClock(timeoutMs, signal);
  try {
    const headers = { [WIRE.sender]: hop.from, [WIRE.envelope]: envelope };
    const answer = await egress.fetch("https://egress.invalid/", {
      method: "POST",
      headers,
      body,
      signal: clock.signal,
    });
    return unwrap(answer, clock, responseLimitOf(request));
  } catch (error) {
    clock.stop();
    throw error instanceof EgressRefusal || error instanceof EgressFailure ? error : clock.failure();
  }
}

interface Clock {
  signal: AbortSignal;
  stop(): void;
  /** Stands in for the platform's own error, which may quote the URL. */
  failure(): EgressFailure;
}

function startClock(timeoutMs: number, outer: AbortSignal | undefined): Clock {
  const controller = new AbortController();
  const abort = () => controller.abort();
  const timer = setTimeout(abort, timeoutMs);
  outer?.addEventListener("abort", abort);
  return {
    signal: controller.signal,
    stop() {
      clearTimeout(timer);
      outer?.removeEventListener("abort", abort);
    },
    failure: () => new EgressFailure(controller.signal.aborted ? "timeout" : "unreachable"),
  };
}

function unwrap(answer: Response, clock: Clock, limitBytes: number): Response {
  const refusal = answer.headers.get(WIRE.refusal);
  if (refusal) throw new EgressRefusal(refusal, answer.headers.get(WIRE.message) ?? refusal);
  const status = Number(answer.headers.get(WIRE.status));
  if (!status) throw new EgressFailure(answer.headers.get(WIRE.failure) === "timeout" ? "timeout" : "unreachable");

  const headers = new Headers();
  for (const [name, value] of answer.headers) {
    if (name.startsWith(WIRE.upstreamPrefix)) headers.append(name.slice(WIRE.upstreamPrefix.length), value);
  }
  const body = [204, 205, 304].includes(status) ? null : answer.body;
  if (!body) clock.stop();
  return new Response(body && guarded(body, clock, limitBytes), { status, headers });
}

/** An error loses its kind between Workers, so egress ends an oversized body just past the limit, to be named here. */
function guarded(body: ReadableStream<Uint8Array>, clock: Clock, limitBytes: number): ReadableStream<Uint8Array> {
  const reader = body.getReader();
  let bytes = 0;
  const cancel = () => {
    clock.stop();
    return reader.cancel().catch(() => {});
  };
  return new ReadableStream({
    cancel,
    async pull(controller) {
      const chunk = await reader.read().catch(() => null);
      bytes += chunk?.value?.byteLength ?? 0;
      if (!chunk || bytes > limitBytes) {
        controller.error(chunk ? new EgressFailure("too_large", limitBytes) : clock.failure());
        await cancel();
      } else if (chunk.done) {
        clock.stop();
        controller.close();
      } else controller.enqueue(chunk.value);
    },
  });
}
