import { desc, eq, type SQL, sql } from "drizzle-orm";
import type { ApprovalRow } from "./rows.ts";
import { approvals } from "./schema.ts";
import { type Scope, within } from "./scope.ts";

// A summary reads one range of the audit's primary key, so its cost does not grow with the audit.

const after = ({ workspace }: Scope, seq: number): SQL => sql`audit where workspace = ${workspace} and seq > ${seq}`;

export interface Progress {
  read: number | null;
  asked: number | null;
  approved: number | null;
  resent: string | null;
}

export function readProgress(scope: Scope, seq: number): Promise<Progress> {
  return scope.db.get(sql`select
    max(entry ->> 'status' = 'completed' and entry ->> 'access' = 'read') as read,
    max(entry ->> 'status' = 'approval_required') as asked,
    max(entry ->> '$.detail.choice' in ('once', 'always')) as approved,
    max(iif(entry ->> 'decision' = 'allow' and entry ->> 'approval' is not null, entry ->> 'execution', null)) as resent
    from ${after(scope, seq)}`);
}

export interface Counted {
  step: number;
  /** A decision's effect, or an outcome's status. */
  what: string;
  count: number;
  /** Of outcomes, joined by commas. */
  milliseconds: string | null;
}

export async function countActivity(
  scope: Scope,
  seq: number,
  { startMs, stepMs }: { startMs: number; stepMs: number },
): Promise<{ counted: Counted[]; oldest: string | undefined }> {
  const [counted, oldest] = await Promise.all([
    scope.db.all<Counted>(sql`select
      cast((unixepoch(entry ->> 'time') * 1000 - ${startMs}) / ${stepMs} as integer) as step,
      coalesce(entry ->> 'decision', entry ->> 'status') as what,
      count(*) as count, group_concat(entry ->> '$.detail.milliseconds') as milliseconds
      from ${after(scope, seq)} and entry ->> 'time' >= ${new Date(startMs).toISOString()}
        and entry ->> 'type' in ('decision', 'outcome') and entry ->> '$.detail.late' is null
      group by 1, 2`),
    scope.db.all<{ time: string }>(sql`select entry ->> 'time' as time from ${after(scope, seq)} order by seq limit 1`),
  ]);
  return { counted, oldest: oldest[0]?.time };
}

/** One member's approvals in any state, newest first. */
export function readApprovalsOf(scope: Scope, user: string, limit: number): Promise<ApprovalRow[]> {
  return scope.db
    .select()
    .from(approvals)
    .where(within(scope, approvals, eq(approvals.user, user)))
    .orderBy(desc(approvals.createdAt))
    .limit(limit);
}
