import { getTableColumns, getTableName } from "drizzle-orm";
import { toSnakeCase } from "drizzle-orm/casing";
import { type Dispatch, readClaim } from "./claims.ts";
import { type Row, TABLES, type TableName } from "./rows.ts";
import type { Scope } from "./scope.ts";

/** What the broker reads to reach a connection as one user. */
export interface ConnectionRecords {
  connection: Row<"connections"> | null;
  credentials: Row<"credentials">[];
  tokens: Row<"providerTokens">[];
  session: Row<"upstreamSessions"> | null;
}

/** What the broker reads to decide a call again. */
export interface DispatchRecords extends ConnectionRecords {
  execution: Row<"executions">;
  workspace: Row<"workspaces"> | null;
  member: Row<"members"> | null;
  tool: Row<"tools"> | null;
  definition: string | null;
  approval: Row<"approvals"> | null;
  grant: Row<"grants"> | null;
  approver: Row<"members"> | null;
}

/** A row as a JSON object with the schema's own field names, so that one statement can return several tables. */
function object(table: TableName, alias: string): string {
  const members = Object.entries(getTableColumns(TABLES[table])).map(([field, { dataType }]) => {
    const column = `${alias}."${toSnakeCase(field)}"`;
    if (dataType === "boolean") return `'${field}', json(iif(${column}, 'true', 'false'))`;
    return `'${field}', ${dataType === "json" ? `json(${column})` : column}`;
  });
  return `json_object(${members})`;
}

const from = (table: TableName) => `from ${getTableName(TABLES[table])} t where t.workspace = ?1`;
const one = (table: TableName, where: string) => `(select ${object(table, "t")} ${from(table)} and ${where})`;

const connectionColumns = (connection: string, user: string) => `
  ${one("connections", `t.name = ${connection}`)} as connection,
  ${one("upstreamSessions", `t.connection = ${connection} and t.user = ${user}`)} as session,
  (select json_group_array(${object("providerTokens", "t")}) ${from("providerTokens")}
    and t.connection = ${connection} and t.user in ('', ${user})) as tokens,
  (select json_group_array(${object("credentials", "t")}) ${from("credentials")}
    and t.connection = ${connection} and t.user in ('', ${user})) as credentials`;

const THE_TOOL = "t.connection = e.connection and t.kind = e.kind and t.name = e.tool";
const READ_CONNECTION = `select ${connectionColumns("?2", "?3")}`;
const READ_DISPATCH = `select ${object("executions", "e")} as execution,
  ${connectionColumns("e.connection", "e.user")},
  ${one("workspaces", "true")} as workspace,
  ${one("members", "t.user = e.user")} as member,
  ${one("tools", THE_TOOL)} as tool,
  (select json_quote(d.body) from documents d where d.workspace = ?1
    and d.digest = (select t.review ->> 'digest' ${from("tools")} and ${THE_TOOL})) as definition,
  ${one("approvals", "t.id = e.approval")} as approval,
  ${one("grants", `t.id = e."grant"`)} as "grant",
  ${one(
    "members",
    `t.user = coalesce((select decided_by from approvals where workspace = ?1 and id = e.approval),
      (select approver from grants where workspace = ?1 and id = e."grant"))`,
  )} as approver
  from executions e where e.workspace = ?1 and e.id = ?2`;

type JsonColumns = Record<string, string | null>;

function parseColumns<Records>(row: JsonColumns): Records {
  return Object.fromEntries(Object.entries(row).map(([name, text]) => [name, JSON.parse(text ?? "null")])) as Records;
}

export async function readConnection(scope: Scope, connection: string, user: string): Promise<ConnectionRecords> {
  const row = await scope.d1.prepare(READ_CONNECTION).bind(scope.workspace, connection, user).first<JsonColumns>();
  return parseColumns(row ?? {});
}

/** The current records of an execution, in one snapshot. A read is claimed in the same batch. */
export async function readDispatch(
  scope: Scope,
  of: Dispatch,
  claimNow: boolean,
): Promise<{ records: DispatchRecords | null; claimed: boolean }> {
  const read = scope.d1.prepare(READ_DISPATCH).bind(scope.workspace, of.execution);
  const [found, claim] = await scope.d1.batch<JsonColumns>(claimNow ? [read, readClaim(scope, of)] : [read]);
  const row = found?.results[0];
  return { records: row ? parseColumns(row) : null, claimed: claim?.results.length === 1 };
}
