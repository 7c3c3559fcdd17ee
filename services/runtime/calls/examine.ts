import { type CallRecords, checkAccess, checkConnection, versionsOf } from "#access/access";
import type { AgentCall } from "#contracts/agent";
import type { AuditEvent } from "#contracts/audit";
import type { Versions } from "#contracts/call";
import { capabilityUri } from "#contracts/capability";
import { MAX_TOOL_NAME_CHARS } from "#contracts/limits";
import { Refused } from "#contracts/reasons";
import type { RuntimeInput } from "#contracts/runtime";
import { parseExact } from "#json/parse";
import type { JsonObject } from "#json/value";
import { maskSecrets } from "#scan/secrets";
import { findApproval, findExecution, findExecutionByKey } from "#store/history";
import type { ApprovalRow, ExecutionRow } from "#store/rows";
import type { Review } from "#store/schema";
import { type Ask, prepareAsk } from "../approvals/request.ts";
import type { Validators } from "../catalogue/validators.ts";
import { isListed } from "../catalogue/visible.ts";
import { actor, type Context } from "../context.ts";
import { withOwnView } from "../credentials/own-view.ts";
import { evaluate } from "../integrations/evaluator.ts";
import type { State } from "../ledger/state.ts";
import { effectsOf } from "../policy/layers.ts";
import { digestsOf } from "./digests.ts";
import { inspect } from "./inspect.ts";
import { targetOf } from "./target.ts";

/** What names one exact call. */
export interface Subject {
  user: string;
  connection: string;
  kind: string;
  tool: string;
  argumentDigest: string;
}

/** A call that access and policy let through, perhaps on condition of an approval. */
export interface Cleared {
  subject: Subject;
  state: State;
  records: CallRecords;
  review: Review;
  validators: Validators;
  versions: Versions;
  resource: string | null;
  ask: Ask | null;
  /** The evaluator's configuration when it was asked, or not asked. */
  evaluator: string | undefined;
}

export interface Examined {
  request: RuntimeInput<"agent.call">;
  /** What is known of the call, for its audit rows. */
  about: Partial<AuditEvent>;
  subject: Subject | null;
  keyDigest: string | null;
  /** What D1 had under the call's key and approval id. Memory has anything newer. */
  stored: {
    withKey?: ExecutionRow | undefined;
    approval?: ApprovalRow | undefined;
    approved?: ExecutionRow | undefined;
  };
  verdict: Cleared | Refused;
}

/** Everything slow about a decision. It runs outside the audit order, so `admit` checks that it still stands. */
export async function examine(context: Context, asked: AgentCall, as?: "permission"): Promise<Examined> {
  const state = await withOwnView(context, (read) => {
    const member = read.members.get(context.caller.user);
    return member && targetOf(read, member, asked, as).tool?.connection;
  });
  const { user } = context.caller;
  const member = state.members.get(user);
  const about: Partial<AuditEvent> = { ...actor({ ...context, member }), trace: asked.trace };
  if (!member?.active) {
    return { request: asked, about, subject: null, keyDigest: null, stored: {}, verdict: new Refused("not_a_member") };
  }

  const { tool, request, refusal } = targetOf(state, member, asked, as);
  const digests = digestsOf(context, state);
  const argumentDigest = digests.ofArguments(request.arguments);
  const keyDigest = request.idempotencyKey === undefined ? null : digests.ofKey(request.idempotencyKey);
  const subject = tool ? { user, connection: tool.connection, kind: tool.kind, tool: tool.name, argumentDigest } : null;
  const records = subject && state.recordsOf(user, subject);
  about.argumentDigest = argumentDigest;
  about.tool = tool?.name ?? maskSecrets(request.name).slice(0, MAX_TOOL_NAME_CHARS);

  const [verdict, stored] = await Promise.all([
    records
      ? clear(context, state, request, subject, records, about)
      : (refusal ?? whyUnknown(context, state, request)),
    lookUp(context, state, keyDigest, request.approvalId),
  ]);
  return { request, about, subject, keyDigest, stored, verdict };
}

/** On a connection's own URL, what the connection lacks explains an unknown tool better than its name does. */
function whyUnknown({ caller }: Context, state: State, { scope, family }: AgentCall): Refused {
  const [member, connection] = [state.members.get(caller.user), state.connections.get(scope ?? "")];
  const unknown = family ? new Refused("not_found", `There is no such ${family} here.`) : new Refused("unknown_tool");
  return (member && connection && checkConnection(member, connection)) ?? unknown;
}

async function lookUp(
  context: Context,
  state: State,
  keyDigest: string | null,
  approvalId?: string,
): Promise<Examined["stored"]> {
  const { scope, caller } = context;
  const known = keyDigest === null ? undefined : state.executions.withKey(caller.user, keyDigest);
  const withKey = known ?? (keyDigest === null ? undefined : await findExecutionByKey(scope, caller.user, keyDigest));
  if (approvalId === undefined) return { withKey };
  const approval = state.approvals.get(approvalId) ?? (await findApproval(scope, approvalId));
  return {
    withKey,
    approval,
    approved: approval?.execution ? await findExecution(scope, approval.execution) : undefined,
  };
}

function answersOf({ answers }: AgentCall): JsonObject | undefined {
  return answers && Object.fromEntries(Object.entries(answers).map(([key, text]) => [key, parseExact(text)]));
}

/** Access, then policy, then the evaluator. What it learns on the way is added to `about`. */
async function clear(
  context: Context,
  state: State,
  request: RuntimeInput<"agent.call">,
  subject: Subject,
  records: CallRecords,
  about: Partial<AuditEvent>,
): Promise<Cleared | Refused> {
  const { connection, tool } = records;
  const versions = versionsOf(records);
  const evaluator = state.integration("evaluator");
  Object.assign(about, {
    connection: connection.name,
    capability: capabilityUri(connection.card.protocol, tool),
    versions,
  });
  const review = checkAccess(records);
  if (review instanceof Refused) return review;

  const validators = await context.documents.validatorsOf(tool);
  const call = { source: context.caller, arguments: request.arguments, now: context.now() };
  const { completing } = request;
  const answers = answersOf(request);
  const { refusal, decision, ...found } = inspect(records, review, validators, { ...call, completing, answers });
  const resource = found.resource === null ? null : maskSecrets(found.resource).toWellFormed();
  Object.assign(about, { access: review.access, resource: resource ?? undefined });
  // What is wrong with the arguments would describe the schema of a tool that this caller may not see.
  if (refusal && isListed(records, call.source, call.now)) return refusal;

  const { effect, layer, rule } = decision;
  Object.assign(about, { decision: effect, layer, rule, effects: effectsOf(decision) });
  if (effect === "deny" || refusal) return new Refused("policy", `It was decided by ${rule}, in the ${layer} layer.`);

  const content = answers ? { arguments: request.arguments, answers } : { arguments: request.arguments };
  const opinion = await evaluate(context, evaluator, about, content);
  const evaluatorAsks = opinion === "ask";
  if (opinion !== "allow")
    Object.assign(about, { layer: "evaluator", rule: "arguments", decision: evaluatorAsks ? "ask" : "deny" });
  if (opinion === "deny") return new Refused("evaluator");
  if (opinion === "unavailable") return new Refused("evaluator_unavailable");

  const asks = effect === "ask" || evaluatorAsks;
  // A client asks for suggestions at every keystroke, which must never open an approval or spend one.
  if (completing !== undefined && (asks || review.access === "write")) {
    return new Refused("policy", "What needs approval, or writes, gives no suggestions.");
  }
  const askedBy = `${about.layer}: ${about.rule}`;
  const ask = asks
    ? prepareAsk(context, state, review, request.arguments, { askedBy, grantable: !evaluatorAsks })
    : null;
  return { subject, state, records, review, validators, versions, resource, ask, evaluator: evaluator?.ciphertext };
}
