import { index, integer, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import { user } from "./auth-schema.ts";

// Postern's own tables. Times are in milliseconds.

export const organisations = sqliteTable("organisations", {
  id: text().primaryKey(),
  name: text().notNull(),
});

export const workspaces = sqliteTable(
  "workspaces",
  {
    id: text().primaryKey(),
    organisationId: text()
      .notNull()
      .references(() => organisations.id),
    environment: text().notNull(),
    /** The binding of the tenant database that holds the workspace. */
    database: text().notNull(),
  },
  (table) => [uniqueIndex("workspaces_environment").on(table.organisationId, table.environment)],
);

/** A membership. Every token names one, and a returning member gets a new one, so old tokens stay dead. */
export const endpoints = sqliteTable(
  "endpoints",
  {
    id: text().primaryKey(),
    userId: text()
      .notNull()
      .references(() => user.id),
    workspaceId: text()
      .notNull()
      .references(() => workspaces.id),
  },
  (table) => [uniqueIndex("endpoints_member").on(table.userId, table.workspaceId)],
);

export const personalTokens = sqliteTable(
  "personal_tokens",
  {
    id: text().primaryKey(),
    hash: text().notNull().unique(),
    endpointId: text()
      .notNull()
      .references(() => endpoints.id, { onDelete: "cascade" }),
    path: text().notNull(),
    expiresAt: integer().notNull(),
  },
  (table) => [index("personal_tokens_endpoint").on(table.endpointId)],
);

/** A row here ends an OAuth grant: triggers delete its tokens, and any that a refresh in flight adds later. */
export const endedGrants = sqliteTable("ended_grants", {
  id: text().primaryKey(),
  endedAt: integer().notNull(),
});

export const signInAttempts = sqliteTable("sign_in_attempts", {
  key: text().primaryKey(),
  count: integer().notNull(),
  expiresAt: integer().notNull(),
});
