/** What the gateway asks of identity. Everything else that identity serves is HTTP, through `fetch`. */

/** One organisation in one environment, and the binding of the tenant database that holds it. */
export interface WorkspaceRef {
  id: string;
  organisation: string;
  environment: string;
  database: string;
}

/** Who is calling. Every field comes from identity's own records, and none from the request. */
export interface Caller {
  workspace: WorkspaceRef;
  user: string;
  /** The user's personal URL is `/mcp/{endpoint}`. */
  endpoint: string;
  /** The OAuth client id, or `postern-cli` or `personal-token` for a token that Postern issued directly. */
  client: string;
  /** The client's own name for itself: for display only. */
  clientName: string;
  /** The OAuth grant, the same across refreshes, or the personal token's id. */
  session: string;
  /** `cli` for a token for the admin API, and otherwise `mcp`. */
  channel: string;
}

export interface Account {
  user: string;
  email: string;
  name: string;
  endpoint: string;
}

export interface IdentityService {
  /** Sign-in and consent pages, the OAuth endpoints under `/auth/`, and everything under `/.well-known/`. */
  fetch(request: Request): Promise<Response>;
  /**
   * One uncached read. `path` is `/mcp/{endpoint}`, `/mcp/{endpoint}/{connection}` or `/api/v1`. Null unless
   * the token is live, was issued for exactly that URL, and belongs to a current member who owns the URL.
   */
  checkToken(token: string, path: string): Promise<Caller | null>;
  /** A personal token for `/api/v1` or one of the member's own MCP URLs. Null for any other path or user. */
  issueToken(request: {
    workspace: string;
    user: string;
    path: string;
    lifetimeSeconds: number;
  }): Promise<{ id: string; token: string; expiresAt: number } | null>;
  /** Ends one of the user's personal tokens or OAuth grants by its `session`. False if they have none such. */
  revokeSession(request: { workspace: string; user: string; session: string }): Promise<boolean>;
  /** An organisation with its `production` workspace. */
  createOrganisation(name: string): Promise<WorkspaceRef>;
  /** Gives a user an endpoint in a workspace. An account that already exists keeps its name and password. */
  addMember(request: {
    workspace: string;
    email: string;
    name: string;
    password?: string | undefined;
  }): Promise<Account>;
  /** Retires the user's endpoint in a workspace, and with it every token for that workspace. */
  removeMember(request: { workspace: string; user: string }): Promise<void>;
  findWorkspace(id: string): Promise<WorkspaceRef | null>;
}
