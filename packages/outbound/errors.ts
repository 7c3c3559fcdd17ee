import { MAX_UPSTREAM_RESPONSE_BYTES } from "#contracts/limits";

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
