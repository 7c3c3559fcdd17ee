import { originOf } from "#access/origin";
import type { Lease } from "#budget/budget";
import { type Reason, Refused } from "#contracts/reasons";
import { type Driver, NotSentError, type OutboundRequest } from "#drivers/driver";
import { EgressFailure, EgressRefusal } from "#outbound/fetch";
import type { ConnectionRow } from "#store/rows";
import { carry } from "../carriers/carry.ts";
import type { Context } from "../context.ts";
import type { Resolved } from "../credentials/resolve.ts";

const EGRESS_REASONS: Record<string, Reason> = {
  deadline: "timeout",
  bridge_away: "bridge_away",
  envelope: "internal_error",
};

interface GateOptions {
  driver: Driver;
  connection: ConnectionRow;
  credential: Resolved;
  /** The reviewed definition of what is being called. Absent in discovery. */
  definition?: string;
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
    const { driver, credential } = this.#options;
    if (!driver.isInvocation(request)) return this.#send(await credential.authorise(request));
    if (this.#attempted) throw new NotSentError("A call makes one attempt");
    this.#attempted = true;
    const authorised = await credential.authorise(request);
    // A claim that goes unanswered may or may not have been won, so nothing is sent on it.
    if (!(await this.#options.claim().catch(() => false))) throw this.#stop(new Refused("claim_lost"));
    this.sent = true;
    try {
      return await this.#send(authorised);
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
    const { driver, connection, credential, deadline, signal } = this.#options;
    if (driver.serve) return driver.serve(request);
    try {
      const terms = { origin: originOf(connection), env: credential.env, deadline, signal };
      const response = await carry(this.#context, connection, request, terms);
      await credential.observe(response);
      return this.#metered(response);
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
