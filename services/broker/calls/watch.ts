import { checkSecrets } from "#access/secrets";
import { type DiscoverRequest, UPSTREAM_WATCH_MS } from "#contracts/broker";
import { readConnection } from "#store/dispatch";
import type { Context } from "../context.ts";
import { runDriver } from "../upstream/run-driver.ts";

/** Listens to a connection for a while, and calls `changed` at each announcement. No invocation can pass meanwhile. */
export async function watch(context: Context, request: DiscoverRequest, changed: () => Promise<void>): Promise<void> {
  const { user } = context.claims;
  const records = await readConnection(context.scope, request.connection, user);
  const { connection } = records;
  if (!connection?.card.enabled || checkSecrets(connection, user, records.credentials)) return;
  const terms = { deadline: context.now() + UPSTREAM_WATCH_MS, claim: async () => false };
  await runDriver(context, connection, records, terms, async (driver, handed) => driver.watch?.(handed, changed));
}
