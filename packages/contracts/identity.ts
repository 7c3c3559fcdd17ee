import type { Input, Output } from "./api/operations.ts";
import type { Role } from "./api/people.ts";
import type { DirectoryOperation, Session } from "./api/tenants.ts";
import type { PlacementService } from "./databases.ts";
import type { Refusal } from "./reasons.ts";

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
  /** The OAuth client id, or `postern-dashboard`, `postern-cli` or `personal-token`. */
  client: string;
  /** The client's own name for itself: for display only. */
  clientName: string;
  /** The OAuth grant, the same across refreshes, or the id of the personal token or browser session. */
  session: string;
  /** `console` for the sign-in cookie, `cli` for a token for the admin API, and otherwise the client's label or `mcp`. */
  channel: string;
}

export interface Account {
  user: string;
  email: string;
  name: string;
  endpoint: string;
}

/** Every organisation's first environment. Its records decide who is a member, and in which role. */
export const HOME_ENVIRONMENT = "production";

/** On an answer of identity's `fetch`, names a user whose errands the gateway must run before it passes the answer on. */
export const ERRANDS_HEADER = "postern-errands";

/** What a workspace must be told of a change in the directory. It is kept until done, so doing it twice is harmless. */
export type Errand = { workspace: string } & (
  | { kind: "found" }
  | { kind: "join"; role: Role; teams: string[]; via: string }
  | { kind: "groups"; teams: string[]; managed: string[] }
  /** The role or membership may have changed in the home environment. `removed` once the directory has ended it. */
  | { kind: "standing"; at: number; removed?: true }
);

export interface Presented {
  token: string;
  /** `/mcp/{endpoint}`, `/mcp/{endpoint}/{connection}` or `/api/v1`. A workspace's id may stand for the endpoint. */
  path: string;
  traceparent?: string | undefined;
}

export interface IdentityService extends PlacementService {
  /** Sign-in and consent pages, the OAuth endpoints under `/auth/`, and everything under `/.well-known/`. */
  fetch(request: Request): Promise<Response>;
  /**
   * One uncached read, with an answer for each token. Null unless the token is live, was issued for exactly that URL,
   * belongs to a current member who may use the URL, and meets the organisation's terms for clients and sign-ins.
   */
  checkTokens(presented: Presented[]): Promise<(Caller | null)[]>;
  /** What to tell the holder of a token that `checkTokens` refused. */
  explainToken(token: string, path: string): Promise<Refusal>;
  /** The member of this workspace who is signed in with this `Cookie` header. */
  checkCookie(cookie: string, workspace: string): Promise<Caller | Refusal>;
  findSession(cookie: string): Promise<Session | null>;
  /** An organisation for whoever is signed in. It is ready once their errands have run. */
  foundOrganisation(cookie: string, name: string): Promise<{ user: string; workspace: string } | Refusal>;
  listErrands(user: string): Promise<{ id: number; errand: Errand; account: Omit<Account, "endpoint"> }[]>;
  finishErrand(id: number): Promise<void>;
  /** Leaves a `standing` errand, before a member's role is changed or they are removed. Null if they are no member. */
  noteStanding(workspace: string, email: string): Promise<number | null>;
  /** A few of the users with a `standing` errand that its request did not finish. */
  listOverdueUsers(): Promise<string[]>;
  /** A personal token for `/api/v1` or one of the member's own MCP URLs. Null for any other path or user. */
  issueToken(request: {
    workspace: string;
    user: string;
    path: string;
    lifetimeSeconds: number;
    name?: string | undefined;
    /** The `session` that asks for it, whose sign-in it shares. Only the operator gives none. */
    parent?: string;
  }): Promise<{ id: string; token: string; expiresAt: number } | null>;
  /** Ends one of the user's personal tokens or OAuth grants by its `session`. False if they have none such. */
  revokeSession(request: { workspace: string; user: string; session: string }): Promise<boolean>;
  /** Carries out an operation of the admin API. The gateway has had the runtime check the caller's role. */
  administer<Name extends DirectoryOperation>(
    name: Name,
    caller: Caller,
    input: Input<Name>,
  ): Promise<{ output: Output<Name> } | Refusal>;
  /** Gives a service account a new secret, and ends its tokens. */
  keyServiceAccount(
    request: Omit<Account, "endpoint"> & { workspace: string },
  ): Promise<Omit<Output<"serviceAccounts.create">, "member">>;
  /** An organisation with its `production` workspace. */
  createOrganisation(name: string): Promise<WorkspaceRef>;
  /** Adds a user to the workspace's organisation. An account that already exists keeps its name and password. */
  addMember(request: {
    workspace: string;
    email: string;
    name: string;
    password?: string | undefined;
  }): Promise<Account>;
  /** Retires the user's endpoints in every environment of the organisation, and with them every token. */
  removeMember(request: { workspace: string; user: string }): Promise<void>;
  /** Withdraws the invitations that someone sent while they were an admin. */
  withdrawInvitations(request: { workspace: string; user: string }): Promise<void>;
  /** The keyring's ids, newest first, and the records under each, after re-encrypting one batch if asked to. */
  rotateKeys(request: { reencrypt: boolean }): Promise<{ keys: string[]; records: Record<string, number> }>;
  findWorkspace(id: string): Promise<WorkspaceRef | null>;
  /** Every environment of this workspace's organisation, the home environment first. */
  listEnvironments(workspace: string): Promise<WorkspaceRef[]>;
}
