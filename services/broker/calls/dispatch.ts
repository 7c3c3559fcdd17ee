import { type DispatchReply, type DispatchRequest, intentOf } from "#contracts/broker";
import { type Refusal, Refused } from "#contracts/reasons";
import type { DriverReply } from "#drivers/driver";
import { claimWrite } from "#store/claims";
import { readDispatch } from "#store/dispatch";
import type { Context } from "../context.ts";
import { containsSecret } from "../credentials/leak.ts";
import { runDriver } from "../upstream/run-driver.ts";
import { recheck } from "./recheck.ts";

/** Checks a call again, claims it, sends it at most once, and withholds a reply that holds the credential. */
export async function dispatch(context: Context, request: DispatchRequest): Promise<DispatchReply> {
  const of = { execution: request.execution, dispatch: request.dispatch, intent: intentOf(request) };
  const isRead = request.access === "read";
  let { records, claimed } = await readDispatch(context.scope, of, isRead);
  const unsent = (refusal: Refusal): DispatchReply => ({ sent: false, claimed, refusal: { ...refusal } });
  if (!records) return unsent({ reason: "no_intent" });

  const checked = recheck(context, request, of.intent, records);
  if (checked instanceof Refused) return unsent(checked);
  if (isRead && !claimed) return unsent({ reason: "claim_lost" });

  const { id, kind, tool, access, deadline } = records.execution;
  const claim = async () => (claimed ||= await claimWrite(context.scope, of, checked.versions));
  const invocation = {
    execution: id,
    kind,
    name: tool,
    access,
    definition: checked.definition,
    arguments: request.arguments,
  };
  const run = await runDriver(
    context,
    checked.connection,
    records,
    { deadline, definition: checked.definition, claim },
    (driver, handed) => driver.invoke(handed, invocation),
  );
  if (run instanceof Refused) return unsent(run);

  const { answer, gate } = run;
  if (!gate.sent) return unsent(gate.refusal ?? whyUnsent(answer, run.secrets));
  if (answer.kind === "result" || answer.kind === "error") run.session.worked();
  return { sent: true, reply: containsSecret(textOf(answer), run.secrets) ? { kind: "withheld" } : answer };
}

function textOf(reply: DriverReply): string {
  if (reply.kind === "result") return reply.result;
  if (reply.kind === "error") return reply.text;
  return reply.kind === "failed" ? reply.detail : "";
}

/** The driver gave up while preparing, as in a handshake. The upstream's own words stay behind. */
function whyUnsent(reply: DriverReply, secrets: string[]): Refusal {
  if (reply.kind === "error" && reply.httpStatus !== null) {
    return { reason: "provider_error", detail: `It answered HTTP ${reply.httpStatus} before the call was made.` };
  }
  if (reply.kind !== "failed") return { reason: "provider_error" };
  const reason = reply.cause === "too_large" ? "reply_too_large" : reply.cause;
  return containsSecret(reply.detail, secrets) ? { reason } : { reason, detail: reply.detail };
}
