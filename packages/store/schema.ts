import { sql } from "drizzle-orm";
import { index, integer, primaryKey, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import type { ApprovalState, Choice } from "#contracts/api/approvals";
import type { Integration, IntegrationKind } from "#contracts/api/integrations";
import type { Role } from "#contracts/api/people";
import type { ExecutionStatus, Versions } from "#contracts/call";
import type { Card } from "#contracts/card";
import type { Notice } from "#contracts/notice";
import type { CardPolicy, WorkspacePolicy } from "#contracts/policy";
import type { Access, PinnedReview } from "#contracts/review";
import type { Settings } from "#contracts/settings";

// Every row carries its workspace. Times are in milliseconds. A version is the sequence number of the audit row
// that made it. There are no foreign keys, because a table rebuild would fire their cascades.

const workspace = () => text().notNull();
const json = <T>() => text({ mode: "json" }).$type<T>();
const flag = () => integer({ mode: "boolean" }).notNull();

export const workspaces = sqliteTable(
  "workspaces",
  {
    workspace: workspace(),
    /** Raised by any revocation. */
    epoch: integer().notNull(),
    policy: json<WorkspacePolicy>().notNull(),
    policyVersion: integer().notNull(),
    teams: json<string[]>().notNull(),
    settings: json<Settings>().notNull(),
    settingsVersion: integer().notNull(),
    /** Rate limits count the calls made since they were saved. */
    limitsSince: integer().notNull(),
    /** The key for argument digests, encrypted, so that it outlives the key that encrypts it. */
    digestKey: text().notNull(),
  },
  (t) => [primaryKey({ columns: [t.workspace] })],
);

export const members = sqliteTable(
  "members",
  {
    workspace: workspace(),
    user: text().notNull(),
    email: text().notNull(),
    name: text().notNull(),
    role: text().$type<Role>().notNull(),
    teams: json<string[]>().notNull(),
    active: flag(),
    listOnly: json<string[]>(),
    version: integer().notNull(),
  },
  (t) => [primaryKey({ columns: [t.workspace, t.user] })],
);

export interface DiscoveryState {
  at: number;
  problem: string | null;
  /** The admin whose own account serves as the reference, where the card has per-user credentials. */
  user: string;
}

export const connections = sqliteTable(
  "connections",
  {
    workspace: workspace(),
    name: text().notNull(),
    card: json<Card>().notNull(),
    /** Where the card's driver reaches it. */
    url: text().notNull(),
    version: integer().notNull(),
    discovery: json<DiscoveryState>().notNull(),
  },
  (t) => [primaryKey({ columns: [t.workspace, t.name] })],
);

/** A review holds for one definition at one URL. */
export type Review = PinnedReview & { url: string; version: number };

export interface AttachedValidator {
  /** The definition that it was signed for, and the key that signed it. */
  digest: string;
  key: string;
  /** Its schemas, in `documents`. */
  document: string;
}

export const tools = sqliteTable(
  "tools",
  {
    workspace: workspace(),
    connection: text().notNull(),
    kind: text().notNull(),
    name: text().notNull(),
    /** Its name on a personal URL. */
    alias: text().notNull(),
    // What was last discovered, and where.
    digest: text().notNull(),
    url: text().notNull(),
    offered: flag(),
    summary: text().notNull(),
    hint: text().$type<Access>(),
    /** Why no validator can be derived from its schemas. */
    unsupported: text(),
    review: json<Review>(),
    validator: json<AttachedValidator>(),
  },
  (t) => [primaryKey({ columns: [t.workspace, t.connection, t.kind, t.name] })],
);

/** Tool definitions and signed schemas as JSON text, by the digest of their content. */
export const documents = sqliteTable(
  "documents",
  { workspace: workspace(), digest: text().notNull(), body: text().notNull(), storedAt: integer().notNull() },
  (t) => [primaryKey({ columns: [t.workspace, t.digest] })],
);

export const policyVersions = sqliteTable(
  "policy_versions",
  {
    workspace: workspace(),
    /** Empty for the workspace's own policy. */
    connection: text().notNull(),
    version: integer().notNull(),
    policy: json<WorkspacePolicy | CardPolicy>().notNull(),
    savedAt: integer().notNull(),
    savedBy: text().notNull(),
  },
  (t) => [primaryKey({ columns: [t.workspace, t.connection, t.version] })],
);

export const credentials = sqliteTable(
  "credentials",
  {
    workspace: workspace(),
    connection: text().notNull(),
    ref: text().notNull(),
    /** Empty for the workspace's credential. */
    user: text().notNull(),
    /** The endpoint's origin when the secret was given. It is sent nowhere else. */
    origin: text().notNull(),
    fields: json<string[]>().notNull(),
    ciphertext: text().notNull(),
    version: integer().notNull(),
  },
  (t) => [primaryKey({ columns: [t.workspace, t.connection, t.ref, t.user] })],
);

/** Written by the broker: what a driver keeps between calls, encrypted. */
export const upstreamSessions = sqliteTable(
  "upstream_sessions",
  {
    workspace: workspace(),
    connection: text().notNull(),
    user: text().notNull(),
    /** The card and credential versions that it was opened under. */
    openedUnder: text().notNull(),
    ciphertext: text(),
  },
  (t) => [primaryKey({ columns: [t.workspace, t.connection, t.user] })],
);

/** The call that an approval, a grant or an execution is about. */
const call = () => ({
  workspace: workspace(),
  id: text().notNull(),
  user: text().notNull(),
  connection: text().notNull(),
  kind: text().notNull(),
  tool: text().notNull(),
  resource: text(),
  argumentDigest: text().notNull(),
  versions: json<Versions>().notNull(),
  createdAt: integer().notNull(),
});

export const approvals = sqliteTable(
  "approvals",
  {
    ...call(),
    state: text().$type<ApprovalState>().notNull(),
    keyDigest: text(),
    client: text().notNull(),
    clientName: text().notNull(),
    askedBy: text().notNull(),
    grantable: flag(),
    /** The fields for the approver, encrypted. Erased with `sketch` once the approval is no longer pending. */
    shown: text(),
    sketch: text(),
    expiresAt: integer().notNull(),
    choice: text().$type<Choice>(),
    decidedBy: text(),
    decidedAt: integer(),
    execution: text(),
  },
  (t) => [
    primaryKey({ columns: [t.workspace, t.id] }),
    index("approvals_by_expiry").on(t.workspace, t.expiresAt),
    index("approvals_open").on(t.workspace).where(sql`state in ('pending', 'allowed')`),
    index("approvals_precedents").on(t.workspace, t.user, t.connection, t.tool, t.decidedAt),
  ],
);

/** Only grants in force: the audit has the rest. */
export const grants = sqliteTable(
  "grants",
  {
    ...call(),
    approval: text().notNull(),
    approver: text().notNull(),
    sketch: text(),
    expiresAt: integer().notNull(),
    uses: integer().notNull(),
    lastUsedAt: integer(),
  },
  (t) => [primaryKey({ columns: [t.workspace, t.id] })],
);

export const executions = sqliteTable(
  "executions",
  {
    ...call(),
    client: text().notNull(),
    access: text().$type<Access>().notNull(),
    status: text().$type<ExecutionStatus>().notNull(),
    keyDigest: text(),
    /** A salted hash of the request for the broker, which will send nothing else under this intent. */
    intent: text().notNull(),
    /** 1, or 2 for a read that met an expired session. */
    dispatch: integer().notNull(),
    epoch: integer().notNull(),
    approval: text(),
    grant: text(),
    trace: text().notNull(),
    deadline: integer().notNull(),
    /** Until when the same write with no key is a duplicate. */
    holdUntil: integer().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.workspace, t.id] }),
    uniqueIndex("executions_by_key").on(t.workspace, t.user, t.keyDigest).where(sql`key_digest is not null`),
    index("executions_held").on(t.workspace, t.holdUntil).where(sql`hold_until > 0`),
  ],
);

/** Whoever inserts the row may send the dispatch, or say that it was not sent. */
export const claims = sqliteTable(
  "claims",
  { workspace: workspace(), execution: text().notNull(), dispatch: integer().notNull() },
  (t) => [primaryKey({ columns: [t.workspace, t.execution, t.dispatch] })],
);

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
