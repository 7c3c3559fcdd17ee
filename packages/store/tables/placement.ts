import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

import { flag, json, workspace } from "./columns.ts";

/** A workspace that is leaving this database, or has left it. Its row makes triggers refuse every further write. */
export const departures = sqliteTable(
  "departures",
  {
    workspace: workspace(),
    /** Set once it has arrived elsewhere, which lets its rows be deleted here. */
    released: flag(),
  },
  (t) => [primaryKey({ columns: [t.workspace] })],
);

/** A workspace that came from another database. The audit's trigger takes the row after `afterSeq` as its first. */
export const arrivals = sqliteTable(
  "arrivals",
  {
    workspace: workspace(),
    afterSeq: integer().notNull(),
    afterHash: text().notNull(),
    /** The databases that hold the audit up to there, oldest first. */
    earlier: json<string[]>().notNull(),
  },
  (t) => [primaryKey({ columns: [t.workspace] })],
);
