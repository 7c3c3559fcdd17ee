import { Refused } from "#contracts/reasons";
import type { Steps } from "../api/step.ts";
import { askRuntime } from "../runtime.ts";

export const tenantSteps: Steps = {
  /** The token is shown only once the runtime has recorded it. */
  async "tokens.create"({ env }, caller, { connection = null, lifetimeSeconds }) {
    const owner = { workspace: caller.workspace.id, user: caller.user };
    const path = `/mcp/${caller.endpoint}${connection === null ? "" : `/${connection}`}`;
    const issued = await env.IDENTITY.issueToken({ ...owner, path, lifetimeSeconds });
    if (!issued) return new Refused("not_found", `No connection named ${connection} is open to you.`);
    const { id, token } = issued;
    const expiresAt = new Date(issued.expiresAt).toISOString();
    const refusal = await askRuntime(env, caller, "tokens.create", { id, connection, expiresAt });
    if (!refusal) return { id, token, url: env.PUBLIC_URL + path, expiresAt };
    await env.IDENTITY.revokeSession({ ...owner, session: id });
    return refusal;
  },

  async "tokens.revoke"({ env }, caller, { id }) {
    const ended = await env.IDENTITY.revokeSession({ workspace: caller.workspace.id, user: caller.user, session: id });
    return ended
      ? askRuntime(env, caller, "tokens.revoke", { id })
      : new Refused("not_found", "You have no such token.");
  },

  /** The runtime refuses the member from its commit on, so a failure to retire their tokens lets nothing through. */
  async "members.revoke"({ env }, caller, input) {
    const member = await askRuntime(env, caller, "members.revoke", input);
    if (!(member instanceof Refused))
      await env.IDENTITY.removeMember({ workspace: caller.workspace.id, user: member.id });
    return member;
  },
};
