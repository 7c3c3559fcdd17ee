import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

import { json, workspace } from "./columns.ts";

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
