import type { BrokerService } from "#contracts/broker";
import { signEnvelope } from "#envelope/envelope";
import type { Services } from "./context.ts";

/** Sends the broker one signed request on a user's behalf. */
export async function askBroker<Operation extends keyof BrokerService>(
  { env, workspace }: Services,
  operation: Operation,
  as: { user: string; client: string; role: string },
  request: object,
  ...callback: [Parameters<BrokerService[Operation]>[2]] | []
): Promise<Awaited<ReturnType<BrokerService[Operation]>>> {
  const body = JSON.stringify({ workspace, ...request });
  const hop = { from: "runtime", to: "broker", key: env.RUNTIME_TO_BROKER_KEY } as const;
  const claims = { workspace: workspace.id, user: as.user, client: as.client, role: as.role, operation };
  // The compiler cannot pair each method with its own callback.
  const broker = env.BROKER as Record<Operation, (...args: unknown[]) => Promise<unknown>>;
  const answer = await broker[operation](await signEnvelope(hop, claims, body), body, ...callback);
  return answer as Awaited<ReturnType<BrokerService[Operation]>>;
}
