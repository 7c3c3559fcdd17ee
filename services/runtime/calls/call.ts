import { ByteBudget } from "#budget/budget";
import type { CallReply } from "#contracts/agent";
import { MAX_BYTES_IN_FLIGHT, MAX_DATABASE_BYTES_FOR_CALLS, MAX_UPSTREAM_TIMEOUT_SECONDS } from "#contracts/limits";
import { Refused } from "#contracts/reasons";
import type { RuntimeInput } from "#contracts/runtime";
import { logFault } from "#log/fault";
import type { Context } from "../context.ts";
import { admit, type Intent, type Stop } from "./admit.ts";
import { examine } from "./examine.ts";
import { execute } from "./execute.ts";
import { replyToEnding, replyToStop } from "./reply.ts";

/** What a call holds besides its body. It bounds how many can be in flight. */
const CALL_OVERHEAD_BYTES = 8192;

const budget = new ByteBudget(MAX_BYTES_IN_FLIGHT);

/** The path of a call through the runtime: access and policy, the recorded intent, the broker, the outcome. */
export async function call(context: Context, request: RuntimeInput<"agent.call">, bytes: number): Promise<CallReply> {
  const lease = budget.lease(context.now() + 2000 * MAX_UPSTREAM_TIMEOUT_SECONDS);
  try {
    const decided = lease.grow(bytes + CALL_OVERHEAD_BYTES)
      ? await decideCall(context, request)
      : denied(new Refused("overloaded", undefined, { retryAfterSeconds: 1 }));
    if ("status" in decided) return replyToStop(context, decided);
    return replyToEnding(context, decided, await execute(context, decided));
  } finally {
    lease.release();
  }
}

async function decideCall(context: Context, request: RuntimeInput<"agent.call">): Promise<Intent | Stop> {
  if (context.ledger.databaseBytes > MAX_DATABASE_BYTES_FOR_CALLS) return denied(new Refused("storage_full"));
  try {
    const examined = await examine(context, request);
    return await context.ledger.commit((tx) => admit(context, tx, examined));
  } catch (error) {
    logFault("decision", error);
    return denied(new Refused("internal_error", "It denies a call that it cannot decide and record."));
  }
}

function denied(refusal: Refused): Stop {
  return { status: "denied", refusal };
}
