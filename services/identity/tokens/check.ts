import type { Caller, WorkspaceRef } from "#contracts/identity";
import { audienceOfPath, isOpenTo } from "../audience.ts";
import type { Env } from "../env.ts";
import { GRANT_PREFIX, hashToken, PERSONAL_TOKEN_PREFIX } from "./format.ts";

// Plain SQL, because this runs on every request. Both queries take the hash, the audience and the time.

const MEMBER = "w.id, o.name AS organisation, w.environment, w.database, e.user_id AS user, e.id AS endpoint";
const WORKSPACE = "JOIN workspaces w ON w.id = e.workspace_id JOIN organisations o ON o.id = w.organisation_id";

export const PERSONAL_TOKEN_QUERY: string = `
  SELECT ${MEMBER}, t.id AS session,
    iif(t.path = '/api/v1', 'postern-cli', 'personal-token') AS client,
    iif(t.path = '/api/v1', 'Postern command line', 'Personal token') AS clientName
  FROM personal_tokens t JOIN endpoints e ON e.id = t.endpoint_id ${WORKSPACE}
  WHERE t.hash = ? AND t.path = ? AND t.expires_at > ?`;

export const OAUTH_TOKEN_QUERY: string = `
  SELECT ${MEMBER}, '${GRANT_PREFIX}' || t.authorization_code_id AS session,
    c.client_id AS client, coalesce(c.name, 'Unnamed client') AS clientName
  FROM oauth_access_token t
  JOIN oauth_client c ON c.client_id = t.client_id AND c.disabled IS NOT 1
  JOIN endpoints e ON e.id = t.reference_id AND e.user_id = t.user_id ${WORKSPACE}
  WHERE t.token = ? AND t.resources = json_array(?) AND t.expires_at > ? AND t.revoked IS NULL`;

type Row = WorkspaceRef & Omit<Caller, "workspace" | "channel">;

export async function checkToken(env: Env, token: string, path: string, now: number): Promise<Caller | null> {
  const audience = audienceOfPath(path);
  if (!audience) return null;
  const [query, issuedFor] = token.startsWith(PERSONAL_TOKEN_PREFIX)
    ? [PERSONAL_TOKEN_QUERY, path]
    : [OAUTH_TOKEN_QUERY, env.PUBLIC_URL + path];
  const row = await env.DIRECTORY.prepare(query).bind(hashToken(token), issuedFor, now).first<Row>();
  if (!row || !isOpenTo(audience, row.endpoint)) return null;
  const { id, organisation, environment, database, ...caller } = row;
  const channel = audience.endpoint === null ? "cli" : "mcp";
  return { ...caller, workspace: { id, organisation, environment, database }, channel };
}
