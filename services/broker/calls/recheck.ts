import { LRUCache } from "lru-cache";
import { type CallRecords, checkAccess, checkResource, factsOf, mayApprove, versionsOf } from "#access/access";
import type { DispatchRequest } from "#contracts/broker";
import { sameVersions, type Versions } from "#contracts/call";
import { Refused } from "#contracts/reasons";
import { parseExact } from "#json/parse";
import { compileCardPolicy, compileWorkspacePolicy, decide, type Layers } from "#policy/decide";
import type { DispatchRecords } from "#store/dispatch";
import type { ConnectionRow } from "#store/rows";
import type { Context } from "../context.ts";

const compiled = new LRUCache<string, Layers>({ max: 200 });

function layersOf({ workspace, connection }: CallRecords): Layers {
  const id = JSON.stringify([workspace.workspace, workspace.policyVersion, connection.name, connection.version]);
  const layers = compiled.get(id) ?? {
    workspace: compileWorkspacePolicy(workspace.policy),
    card: compileCardPolicy(connection.card.policy),
  };
  compiled.set(id, layers);
  return layers;
}

/** Whether the approval or grant that the execution names still stands for exactly this call. */
function isApproved(
  { execution, approval, grant, approver }: DispatchRecords,
  current: Versions,
  now: number,
): boolean {
  const basis = approval ?? grant;
  if (!basis || !mayApprove(approver, execution.user) || !sameVersions(basis.versions, current)) return false;
  const fields = ["user", "connection", "kind", "tool", "resource"] as const;
  if (!fields.every((field) => basis[field] === execution[field])) return false;
  if (!approval) return now < basis.expiresAt;
  return (
    approval.state === "spent" &&
    approval.execution === execution.id &&
    approval.argumentDigest === execution.argumentDigest
  );
}

/** The broker's own decision, from what D1 holds now. It takes nothing on the runtime's word. */
export function recheck(
  context: Context,
  request: DispatchRequest,
  intent: string,
  records: DispatchRecords,
): { connection: ConnectionRow; definition: string; versions: Versions } | Refused {
  const { execution, workspace, member, connection, tool, credentials, definition } = records;
  const { user, client } = context.claims;
  const now = context.now();
  const intended = { user, client, intent, access: request.access, dispatch: request.dispatch, status: "running" };
  const recorded = Object.entries(intended).every(([field, value]) => Reflect.get(execution, field) === value);
  if (!recorded || now >= execution.deadline) return new Refused("no_intent");
  if (!workspace || !member || !connection || !tool || definition === null) return new Refused("changed_meanwhile");

  const current = { workspace, member, connection, tool, credentials };
  const review = checkAccess(current);
  if (review instanceof Refused) return review;
  const versions = versionsOf(current);
  const sameFooting = versions.credential === execution.versions.credential && workspace.epoch === execution.epoch;
  if (versions.review !== execution.versions.review || (review.access === "write" && !sameFooting)) {
    return new Refused("changed_meanwhile");
  }

  const args = parseExact(request.arguments);
  const { resource, allowed } = checkResource(review, args);
  if (!allowed) return new Refused("resource_not_allowed");
  const facts = factsOf(member, { ...request, client }, tool, review.access, now);
  const { effect } = decide(layersOf(current), { ...facts, resource, arguments: args });
  if (effect === "deny") return new Refused("policy");
  const needsApproval = effect === "ask" || execution.approval !== null || execution.grant !== null;
  if (needsApproval && !isApproved(records, versions, now)) return new Refused("changed_meanwhile");
  return { connection, definition, versions };
}
