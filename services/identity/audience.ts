/** A path that a token can be issued for. `endpoint` names its owner or its workspace, and is null for the admin API. */
export interface Audience {
  path: string;
  endpoint: string | null;
  connection: string | null;
}

const API_PATH = "/api/v1";
const MCP_PATH = /^\/mcp\/([A-Za-z0-9_-]{1,64})(?:\/([A-Za-z0-9][A-Za-z0-9_.-]{0,63}))?$/;

export function audienceOfPath(path: string): Audience | null {
  if (path === API_PATH) return { path, endpoint: null, connection: null };
  const [, endpoint, connection = null] = MCP_PATH.exec(path) ?? [];
  return endpoint ? { path, endpoint, connection } : null;
}

/** Compares text and normalises nothing, so that each audience has one spelling. */
export function audienceOfUrl(url: string, publicUrl: string): Audience | null {
  return url.startsWith(publicUrl) ? audienceOfPath(url.slice(publicUrl.length)) : null;
}

/** Every member may call the admin API and their workspace's address. Any other MCP URL is its owner's alone. */
export function isOpenTo(audience: Audience, member: { endpoint: string; workspace: string }): boolean {
  return audience.endpoint === null || audience.endpoint === member.endpoint || audience.endpoint === member.workspace;
}
