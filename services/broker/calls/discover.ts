import { checkSecrets } from "#access/secrets";
import type { DiscoverRequest } from "#contracts/broker";
import { REASONS, Refused } from "#contracts/reasons";
import type { Listing } from "#drivers/driver";
import { readConnection } from "#store/dispatch";
import type { Context } from "../context.ts";
import { containsSecret } from "../credentials/leak.ts";
import { runDriver } from "../upstream/run-driver.ts";

/** An admin is usually waiting, so a server that hangs is given up on sooner than a call would be. */
const MAX_DISCOVERY_SECONDS = 30;

function failed({ reason, detail }: Refused): Listing {
  return { capabilities: [], skipped: [], problem: [REASONS[reason][1], detail].join(" ").trim() };
}

/** Lists a connection's capabilities under its reference account. No invocation can pass meanwhile. */
export async function discover(context: Context, request: DiscoverRequest): Promise<Listing> {
  const { user } = context.claims;
  const records = await readConnection(context.scope, request.connection, user);
  const { connection } = records;
  if (!connection) return failed(new Refused("not_found"));
  const missing = checkSecrets(connection, user, records.credentials);
  if (missing) return failed(missing);

  const deadline = context.now() + Math.min(connection.card.endpoint.http_timeout, MAX_DISCOVERY_SECONDS) * 1000;
  const run = await runDriver(context, connection, records, { deadline, claim: async () => false }, (driver, handed) =>
    driver.list(handed),
  );
  if (run instanceof Refused) return failed(run);
  if (run.gate.refusal) return failed(run.gate.refusal);
  const { capabilities, skipped, problem } = run.answer;
  const texts = [...capabilities.map(({ definition }) => definition), ...skipped.flatMap(Object.values), problem];
  if (!containsSecret(texts.join("\n"), run.secrets)) return run.answer;
  return { capabilities: [], skipped: [], problem: "The server's list of tools contains the connection's credential." };
}
