import type { AuditEvent } from "#contracts/audit";
import type { Caller, WorkspaceRef } from "#contracts/identity";
import { Refused } from "#contracts/reasons";
import type { RuntimeInput, RuntimeOperation, RuntimeOutput } from "#contracts/runtime";
import type { Keyring } from "#sealing/keyring";
import type { MemberRow } from "#store/rows";
import type { Scope } from "#store/scope";
import type { RefusalAllowance } from "./audit/refusals.ts";
import type { Documents } from "./catalogue/documents.ts";
import type { Env } from "./env.ts";
import type { Ledger } from "./ledger/ledger.ts";
import type { State } from "./ledger/state.ts";
import type { Transaction } from "./ledger/transaction.ts";
import type { Journal } from "./operating/journal.ts";
import type { Placement } from "./operating/placement.ts";
import type { Alarm } from "./upkeep/alarm.ts";
import type { Turns } from "./upkeep/turns.ts";

/** What lives as long as the workspace object. */
export interface Services {
  env: Env;
  workspace: WorkspaceRef;
  /** A move points this, and `workspace`, at another database: keep nothing that was prepared on `scope.d1`. */
  scope: Scope;
  placement: Placement;
  journal: Journal;
  ledger: Ledger;
  alarm: Alarm;
  keyring: Keyring;
  documents: Documents;
  refusals: RefusalAllowance;
  turns: Turns;
  now(): number;
  /** Work that nobody waits for. A fault in it is logged. */
  background(what: string, work: Promise<unknown>): void;
}

export interface Context extends Services {
  caller: Caller;
}

/** A request from an active member, with the workspace as it stood on arrival. */
export interface MemberContext extends Context {
  member: MemberRow;
  state: State;
}

export type Handlers<Names extends RuntimeOperation, Of = MemberContext> = {
  [Name in Names]: (
    context: Of,
    input: RuntimeInput<Name>,
    bytes: number,
  ) => RuntimeOutput<Name> | Refused | Promise<RuntimeOutput<Name> | Refused>;
};

/** Who did it, for an audit row. */
export function actor({ caller, member }: { caller: Caller; member?: MemberRow | undefined }): Partial<AuditEvent> {
  const { user, client, channel, session } = caller;
  return { user, email: member?.email, client, channel, session };
}

/** Commits a member's change. Their standing is checked again in audit order, since it may just have ended. */
export function change<Result>(
  context: MemberContext,
  plan: (tx: Transaction, record: (action: string, more?: Partial<AuditEvent>) => number) => Result | Refused,
): Promise<Result | Refused> {
  return context.ledger.commit((tx) => {
    const member = tx.state.members.get(context.member.user);
    if (!member?.active) return new Refused("not_a_member");
    if (member.role !== context.member.role) return new Refused("forbidden");
    return plan(tx, (action, more) => tx.audit({ type: "admin", action, ...actor(context), ...more }));
  });
}
