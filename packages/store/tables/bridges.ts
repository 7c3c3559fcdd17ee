import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

import { workspace } from "./columns.ts";

export const bridges = sqliteTable(
  "bridges",
  { workspace: workspace(), name: text().notNull(), tokenHash: text().notNull(), createdAt: integer().notNull() },
  (t) => [primaryKey({ columns: [t.workspace, t.name] })],
);
