import { randomBytes } from "node:crypto";
import { verifyExport } from "#audit/verify";
import { messageOf, outcomeOf } from "../support/agent.ts";

/** One write that a client means to make once. Its id is its argument and its trace, which ties the two counts. */
export function newWrite(keyed: boolean) {
  const id = randomBytes(16).toString("hex");
  return { id, control: keyed ? { idempotencyKey: id } : undefined, outcomes: [] };
}

/** Sends it as a client would each time, and notes the outcome. */
export async function attempt(agent, write, signal?: AbortSignal) {
  const _meta = { traceparent: `00-${write.id}-00f067aa0ba902b7-01`, "postern/control": write.control };
  const params = { name: "bank__pay", arguments: { id: write.id }, _meta };
  const outcome = await agent
    .post(JSON.stringify({ jsonrpc: "2.0", id: write.id, method: "tools/call", params }), { signal })
    .then(async (response) => outcomeOf((await messageOf(response)).result))
    .catch(() => ({ status: "no answer" }));
  write.outcomes.push(outcome);
  return outcome;
}

export const NOTHING_BROKEN = { sentTwice: [], sentWithoutIntent: [], leftOpen: [], lost: [], misreported: [] };

/** Compares what the upstream counted, what the clients were told and what the audit holds. Lists ids of writes. */
export async function reconcile(exported: string, upstreamCalls, writes) {
  const lines = exported.trimEnd().split("\n");
  const verdict = await verifyExport(lines);
  if (!verdict.intact) throw new Error(`The audit is not intact at row ${verdict.row}: ${verdict.problem}`);
  const rows = lines.map((line) => JSON.parse(line));
  const rowsOf = Map.groupBy(rows, ({ trace }) => trace);
  const arrivals = Map.groupBy(upstreamCalls, (call) => call.arguments.id);

  const broken = structuredClone(NOTHING_BROKEN);
  for (const { id, outcomes: told } of writes) {
    const sent = arrivals.get(id)?.length ?? 0;
    const own = rowsOf.get(id) ?? [];
    const intents = own.filter(({ type, decision }) => type === "decision" && decision === "allow");
    const ended = (execution, status?) =>
      own.some((row) => row.type === "outcome" && row.execution === execution && row.status === (status ?? row.status));
    const isStored = ({ status, executionId }) =>
      ["completed", "not_sent"].includes(status)
        ? ended(executionId, status)
        : !executionId || intents.some(({ execution }) => execution === executionId);

    if (sent > 1) broken.sentTwice.push(id);
    if (sent > intents.filter(({ execution }) => !ended(execution, "not_sent")).length)
      broken.sentWithoutIntent.push(id);
    if (!intents.every(({ execution }) => ended(execution))) broken.leftOpen.push(id);
    if (!told.every(isStored)) broken.lost.push(id);
    if (sent === 0 && own.some(({ status }) => status === "completed")) broken.misreported.push(id);
  }
  return { broken, rows };
}
