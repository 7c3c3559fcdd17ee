import type { OutboundRequest } from "#drivers/driver";
import { sendOutbound } from "#outbound/fetch";
import type { ConnectionRow } from "#store/rows";
import type { Context } from "../context.ts";

export interface Carriage {
  /** The only origin that the request may go to. */
  origin: string;
  /** For a server that a bridge starts. */
  env: Record<string, string>;
  deadline: number;
  signal: AbortSignal;
}

/** Takes one request to a connection's server. Throws `EgressRefusal` if it certainly did not leave. */
export function carry(
  { env, claims, now }: Context,
  _connection: ConnectionRow,
  request: OutboundRequest,
  { origin, deadline, signal }: Carriage,
): Promise<Response> {
  const hop = { from: "broker", to: "egress", key: env.BROKER_TO_EGRESS_KEY } as const;
  return sendOutbound(env.EGRESS, hop, claims, request, { origin, timeoutMs: Math.max(1, deadline - now()), signal });
}
