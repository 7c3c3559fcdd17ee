import type { BrokerService, Line } from "#contracts/broker";
import { signEnvelope } from "#envelope/envelope";
import type { Services } from "./context.ts";

/** Sends the broker one signed request on a user's behalf. */
export async function askBroker<Operation extends keyof BrokerService>(
  { env, workspace }: Services,
  operation: Operation,
  as: { user: string; client: string; role: string },
  request: object,
  ...line: [Line] | []
): Promise<Awaited<ReturnType<BrokerService[Operation]>>> {
  const body = JSON.stringify({ workspace, ...request });
  const hop = { from: "runtime", to: "broker", key: env.RUNTIME_TO_BROKER_KEY } as const;
  const claims = { workspace: workspace.id, user: as.user, client: as.client, role: as.role, operation };
  return (await env.BROKER[operation](await signEnvelope(hop, claims, body), body, ...(line as []))) as Awaited<
    ReturnType<BrokerService[Operation]>
  >;
}
