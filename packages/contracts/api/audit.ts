import { z } from "zod";
import { AuditRow, AuditType } from "../audit.ts";
import { Status } from "../call.ts";
import { Done, type Operation } from "./operation.ts";

const Count = z.coerce.number<number>().int();

export const AuditFilter = z
  .strictObject({
    type: AuditType,
    status: Status,
    email: z.string(),
    connection: z.string(),
    tool: z.string(),
    execution: z.string(),
    approval: z.string(),
    grant: z.string(),
  })
  .partial();
export type AuditFilter = z.infer<typeof AuditFilter>;

export const auditOperations = {
  "audit.list": {
    method: "GET",
    path: "/audit",
    summary: "Audit rows, newest first. Pass the last row's `seq` as `before` for the next page",
    role: "admin",
    input: AuditFilter.extend({ before: Count.optional(), limit: Count.min(1).max(500).default(50) }),
    output: z.array(AuditRow),
  },
  "audit.export": {
    method: "GET",
    path: "/audit/export",
    summary: "The whole audit, oldest first, streamed as JSON Lines",
    role: "admin",
    input: z.strictObject({}),
    output: z.string(),
  },
  "executions.note": {
    method: "POST",
    path: "/executions/{id}/findings",
    summary: "Append what was found at the provider after an uncertain call",
    role: "admin",
    input: z.strictObject({
      id: z.string().max(64),
      finding: z.enum(["happened", "did_not_happen", "unknown"]),
      note: z.string().max(2000).default(""),
    }),
    output: Done,
  },
} as const satisfies Record<string, Operation>;

export interface AuditMessages {
  "audit.export": [{ after: number; until: number | null }, { lines: string; last: number; until: number }];
  "slack.interact": [{ body: string; timestamp: string; signature: string }, null];
}
