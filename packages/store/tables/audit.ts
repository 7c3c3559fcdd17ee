import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Integration, IntegrationKind } from "#contracts/api/integrations";
import type { Notice } from "#contracts/notice";

import { json, workspace } from "./columns.ts";

/** Slack, the webhook and the evaluator. */
export const integrations = sqliteTable(
  "integrations",
  {
    workspace: workspace(),
    kind: text().$type<IntegrationKind>().notNull(),
    settings: json<Integration>().notNull(),
    /** Its secrets, under the runtime's keyring. */
    ciphertext: text().notNull(),
    /** Why the last delivery failed, until one succeeds. */
    problem: text(),
  },
  (t) => [primaryKey({ columns: [t.workspace, t.kind] })],
);

/** Notices waiting to go out. Each is written in the batch of the change that it tells of. */
export const outbox = sqliteTable(
  "outbox",
  {
    workspace: workspace(),
    id: text().notNull(),
    route: text().$type<"webhook" | "slack-channel" | "slack-requester">().notNull(),
    notice: json<Notice>().notNull(),
    attempts: integer().notNull(),
    /** Null for a Slack message that is up to date, and kept only so that it can be updated. */
    dueAt: integer(),
    posted: json<{ channel: string; ts: string }>(),
  },
  (t) => [primaryKey({ columns: [t.workspace, t.id] })],
);

/** The migrations make this table WITHOUT ROWID and add its triggers, neither of which drizzle can express. */
export const audit = sqliteTable(
  "audit",
  {
    workspace: workspace(),
    seq: integer().notNull(),
    prev: text().notNull(),
    hash: text().notNull(),
    entry: text().notNull(),
  },
  (t) => [primaryKey({ columns: [t.workspace, t.seq] })],
);
