import { type Head, nextLink } from "#audit/chain";
import type { AuditEvent } from "#contracts/audit";
import type { Change, Row, TableName } from "#store/rows";
import { auditDueAt } from "../audit/schedule.ts";
import type { State } from "./state.ts";

const CONFIGURATION: TableName[] = [
  "workspaces",
  "members",
  "connections",
  "tools",
  "credentials",
  "integrations",
  "bridges",
];

/**
 * One decision or change, made in audit order. Each write reaches memory at once, so the next plan of the batch
 * sees it. A plan therefore refuses before it writes.
 */
export class Transaction {
  readonly state: State;
  readonly now: number;
  readonly changes: Change[] = [];
  /** Its last audit row, by which it can be recognised in D1. */
  link: Head | null = null;
  wakeAt: number = Number.POSITIVE_INFINITY;
  reconfigured = false;

  constructor(state: State, now: number) {
    this.state = state;
    this.now = now;
  }

  put<Table extends TableName>(table: Table, fields: Omit<Row<Table>, "workspace">): Row<Table> {
    const row = { ...fields, workspace: this.state.id } as Row<Table>;
    this.#add({ table, row, remove: false } as Change);
    return row;
  }

  remove<Table extends TableName>(table: Table, row: Row<Table>): void {
    this.#add({ table, row, remove: true } as Change);
  }

  /** Appends a row and returns its sequence number, which is the version of whatever it changed. */
  audit(event: AuditEvent): number {
    const link = nextLink(this.state.head, this.state.id, this.now, event);
    this.put("audit", link);
    this.link = this.state.head = { seq: link.seq, hash: link.hash };
    this.state.unsignedSince = event.type === "checkpoint" ? null : (this.state.unsignedSince ?? this.now);
    this.wake(auditDueAt(this.state, this.now));
    return link.seq;
  }

  /** Stops every write that has been allowed and not yet claimed. */
  raiseEpoch(): void {
    this.put("workspaces", { ...this.state.workspace, epoch: this.state.workspace.epoch + 1 });
  }

  /** The alarm is armed for this time before the batch is sent. */
  wake(time: number): void {
    this.wakeAt = Math.min(this.wakeAt, time);
  }

  #add(change: Change): void {
    this.changes.push(change);
    this.reconfigured ||= CONFIGURATION.includes(change.table);
    this.state.apply(change, this.now);
  }
}
