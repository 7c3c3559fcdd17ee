import { type Claims, openEnvelope } from "#envelope/envelope";
import { decodeOrder, WIRE } from "#outbound/wire";
import { checkOrder, type Problem } from "./check-order.ts";
import type { Env } from "./env.ts";
import { forward } from "./forward.ts";

async function authenticate(headers: Headers, body: string, env: Env): Promise<Claims | null> {
  const from = headers.get(WIRE.sender);
  if (from !== "broker" && from !== "runtime" && from !== "identity") return null;
  const keys = {
    broker: env.BROKER_TO_EGRESS_KEY,
    runtime: env.RUNTIME_TO_EGRESS_KEY,
    identity: env.IDENTITY_TO_EGRESS_KEY,
  };
  const key = keys[from];
  const envelope = headers.get(WIRE.envelope) ?? "";
  return openEnvelope({ from, to: "egress", key }, envelope, { operation: WIRE.operation, body }).catch(() => null);
}

function refuse({ reason, message }: Problem, workspace: string | null): Response {
  console.warn(JSON.stringify({ event: "egress_refused", reason, workspace }));
  return new Response(null, { status: 403, headers: { [WIRE.refusal]: reason, [WIRE.message]: message } });
}

export default {
  async fetch(request: Request, env: Env): Promise<Response> {
    const body = await request.text();
    const claims = await authenticate(request.headers, body, env);
    if (!claims) return refuse({ reason: "envelope", message: "Egress did not accept the request's signature." }, null);
    const order = decodeOrder(body);
    const problem = checkOrder(order, { origin: claims.origin, allowLoopback: env.ALLOW_LOOPBACK === "true" });
    return problem ? refuse(problem, claims.workspace) : forward(order);
  },
} satisfies ExportedHandler<Env>;
