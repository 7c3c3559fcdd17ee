import type { ExecutionRow } from "#store/rows";
import type { Transaction } from "../ledger/transaction.ts";
import type { Examined, Subject } from "./examine.ts";

export function isSameCall(a: Subject, b: Subject): boolean {
  return isSameTool(a, b) && a.argumentDigest === b.argumentDigest;
}

export function isSameTool(a: Omit<Subject, "argumentDigest">, b: Omit<Subject, "argumentDigest">): boolean {
  return a.user === b.user && a.connection === b.connection && a.kind === b.kind && a.tool === b.tool;
}

/** The execution that this call repeats: by its key, by its approval, or, for a write with no key, by its content. */
export function findEarlier({ state, now }: Transaction, user: string, call: Examined): ExecutionRow | undefined {
  const { keyDigest, stored, subject, request } = call;
  const fresh = (row: ExecutionRow | undefined) => {
    const latest = row && (state.executions.get(row.id) ?? row);
    return latest?.user === user && latest.status !== "not_sent" ? latest : undefined;
  };
  const approval = state.approvals.get(request.approvalId ?? "") ?? stored.approval;
  const byApproval = fresh(state.executions.get(approval?.execution ?? null) ?? stored.approved);
  if (keyDigest !== null) return fresh(state.executions.withKey(user, keyDigest) ?? stored.withKey) ?? byApproval;
  return byApproval ?? (subject ? state.executions.holding(subject, now) : undefined);
}
