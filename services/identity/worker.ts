import { WorkerEntrypoint } from "cloudflare:workers";
import type { Account, Caller, IdentityService, WorkspaceRef } from "#contracts/identity";
import { openDirectory } from "./directory/database.ts";
import { addMember, type Member, type NewMember, removeMember } from "./directory/members.ts";
import { prune } from "./directory/prune.ts";
import { createOrganisation, findWorkspace } from "./directory/workspaces.ts";
import type { Env } from "./env.ts";
import { checkToken } from "./tokens/check.ts";
import { type IssuedToken, issueToken, type TokenRequest } from "./tokens/issue.ts";
import { type Revocation, revokeSession } from "./tokens/revoke.ts";

export default class extends WorkerEntrypoint<Env> implements IdentityService {
  override async fetch(request: Request): Promise<Response> {
    // Loaded on first use, so that an isolate which only checks tokens never evaluates better-auth.
    const { routes } = await import("./routes.ts");
    return routes.fetch(request, this.env);
  }

  override scheduled(): Promise<void> {
    return prune(openDirectory(this.env), Date.now());
  }

  checkToken(token: string, path: string): Promise<Caller | null> {
    return checkToken(this.env, token, path, Date.now());
  }

  issueToken(request: TokenRequest): Promise<IssuedToken | null> {
    return issueToken(openDirectory(this.env), request, Date.now());
  }

  revokeSession(request: Revocation): Promise<boolean> {
    return revokeSession(openDirectory(this.env), request, Date.now());
  }

  createOrganisation(name: string): Promise<WorkspaceRef> {
    return createOrganisation(openDirectory(this.env), name);
  }

  addMember(request: NewMember): Promise<Account> {
    return addMember(openDirectory(this.env), request);
  }

  removeMember(request: Member): Promise<void> {
    return removeMember(openDirectory(this.env), request);
  }

  findWorkspace(id: string): Promise<WorkspaceRef | null> {
    return findWorkspace(openDirectory(this.env), id);
  }
}
