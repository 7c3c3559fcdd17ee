import type { AuditEvent } from "#contracts/audit";
import { DEFAULT_DELIVERED_WINDOW_SECONDS, DEFAULT_LOST_WINDOW_SECONDS } from "#contracts/limits";
import type { ExecutionRow } from "#store/rows";
import { giveBack } from "../approvals/authorise.ts";
import type { State } from "../ledger/state.ts";
import type { Transaction } from "../ledger/transaction.ts";
import { notify } from "../notifications/outbox.ts";
import type { Ending } from "./check-reply.ts";

/** Long enough for the request that opened an execution to close it, an evaluator's turn included. */
const OVERDUE_AFTER_MS = 40_000;

export function overdueAt(execution: ExecutionRow): number {
  return execution.deadline + OVERDUE_AFTER_MS;
}

export function windowsOf(
  state: State,
  { connection, kind, tool }: ExecutionRow,
): { delivered_seconds: number; lost_seconds: number } {
  const defaults = { delivered_seconds: DEFAULT_DELIVERED_WINDOW_SECONDS, lost_seconds: DEFAULT_LOST_WINDOW_SECONDS };
  return state.catalogue.get(connection, kind, tool)?.review?.duplicate_windows ?? defaults;
}

export function describe(state: State, execution: ExecutionRow, about: Partial<AuditEvent>): Partial<AuditEvent> {
  const { id, user, client, connection, tool, access, trace, argumentDigest } = execution;
  const [email, resource] = [state.emailOf(user), execution.resource ?? undefined];
  return {
    user,
    email,
    client,
    connection,
    tool,
    capability: about.capability,
    access,
    resource,
    trace,
    argumentDigest,
    execution: id,
  };
}

/** Appends an outcome. One that comes after the execution was closed is appended too, and changes nothing. */
export function close(tx: Transaction, opened: ExecutionRow, ending: Ending, about: Partial<AuditEvent>): void {
  const { status, refusal, httpStatus } = ending;
  const execution = tx.state.executions.get(opened.id);
  const late = execution?.status !== "running";
  const detail = {
    milliseconds: tx.now - opened.createdAt,
    httpStatus: httpStatus ?? undefined,
    late: late || undefined,
  };
  tx.audit({ type: "outcome", ...describe(tx.state, opened, about), status, reason: refusal?.reason, detail });
  if (late) return;

  // An answer counts as lost until the gateway reports that it was delivered.
  const held = execution.access === "write" && status !== "not_sent" && !ending.declined;
  const holdUntil = held ? tx.now + windowsOf(tx.state, execution).lost_seconds * 1000 : 0;
  tx.put("executions", {
    ...execution,
    status,
    holdUntil,
    keyDigest: status === "not_sent" ? null : execution.keyDigest,
  });
  if (status === "not_sent") giveBack(tx, execution);
  if (status === "uncertain" && execution.access === "write") {
    const { id, user, connection, tool } = execution;
    const data = { execution: id, requester: tx.state.emailOf(user), connection, tool, reason: refusal?.reason ?? "" };
    notify(tx, { type: "write.uncertain", data });
  }
}

/** Closes what a crash left open. */
export function closeOverdue(tx: Transaction): void {
  for (const execution of tx.state.executions.running()) {
    if (tx.now < overdueAt(execution)) tx.wake(overdueAt(execution));
    else
      close(
        tx,
        execution,
        { status: "uncertain", refusal: { reason: execution.intent === "" ? "cancelled" : "interrupted" } },
        {},
      );
  }
  tx.state.executions.forgetPast(tx.now);
}

/** The one resend that Postern makes: of a read that was turned away for an expired session. */
export function redispatch(tx: Transaction, id: string, about: Partial<AuditEvent>): ExecutionRow | undefined {
  const execution = tx.state.executions.get(id);
  if (execution?.status !== "running") return undefined;
  tx.audit({
    type: "dispatch",
    ...describe(tx.state, execution, about),
    reason: "session_expired",
    detail: { dispatch: 2 },
  });
  return tx.put("executions", { ...execution, dispatch: 2 });
}
