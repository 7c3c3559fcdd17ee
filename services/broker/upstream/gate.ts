import { originOf } from "#access/secrets";
import type { Lease } from "#budget/budget";
import { type Reason, Refused } from "#contracts/reasons";
import { type Driver, NotSentError, type OutboundRequest } from "#drivers/driver";
import { EgressFailure, EgressRefusal, sendOutbound } from "#outbound/fetch";
import type { ConnectionRow } from "#store/rows";
import type { Context } from "../context.ts";

const EGRESS_REASONS: Record<string, Reason> = { deadline: "timeout", envelope: "internal_error" };

interface GateOptions {
  driver: Driver;
  connection: ConnectionRow;
  headers: Record<string, string>;
  deadline: number;
  signal: AbortSignal;
  lease: Lease;
  /** Asked once, just before the invocation would leave. */
  claim(): Promise<boolean>;
}

/** The `fetch` that a driver is handed. It adds the credential, and lets one invocation through. */
export class Gate {
  readonly #context: Context;
  readonly #options: GateOptions;
  #attempted = false;
  /** Whether the invocation may have left. */
  sent = false;
  /** Why the gate or egress stopped a request, if either did. */
  refusal: Refused | null = null;

  constructor(context: Context, options: GateOptions) {
    this.#context = context;
    this.#options = options;
  }

  readonly fetch = async (request: OutboundRequest): Promise<Response> => {
    if (!this.#options.driver.isInvocation(request)) return this.#send(request);
    if (this.#attempted) throw new NotSentError("A call makes one attempt");
    this.#attempted = true;
    // A claim that goes unanswered may or may not have been won, so nothing is sent on it.
    if (!(await this.#options.claim().catch(() => false))) throw this.#stop(new Refused("claim_lost"));
    this.sent = true;
    try {
      return await this.#send(request);
    } catch (error) {
      if (error instanceof NotSentError) this.sent = false;
      throw error;
    }
  };

  #stop(refusal: Refused): NotSentError {
    this.refusal = refusal;
    return new NotSentError(refusal.detail ?? refusal.reason);
  }

  async #send(request: OutboundRequest): Promise<Response> {
    const { env, claims, now } = this.#context;
    const { driver, connection, headers, deadline, signal } = this.#options;
    // The driver's own headers come last: a card cannot restate the protocol's.
    const outbound = { ...request, headers: { ...headers, ...request.headers } };
    if (driver.serve) return driver.serve(outbound);
    const hop = { from: "broker", to: "egress", key: env.BROKER_TO_EGRESS_KEY } as const;
    const options = { origin: originOf(connection), timeoutMs: Math.max(1, deadline - now()), signal };
    try {
      return this.#metered(await sendOutbound(env.EGRESS, hop, claims, outbound, options));
    } catch (error) {
      if (!(error instanceof EgressRefusal)) throw error;
      throw this.#stop(new Refused(EGRESS_REASONS[error.reason] ?? "address_refused", error.message));
    }
  }

  #metered(response: Response): Response {
    if (!response.body) return response;
    const meter = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, controller) => {
        if (this.#options.lease.grow(chunk.byteLength)) return controller.enqueue(chunk);
        this.refusal = new Refused("overloaded");
        controller.error(new EgressFailure("too_large"));
      },
    });
    return new Response(response.body.pipeThrough(meter), response);
  }
}
