import type { MemberView } from "#contracts/api/people";
import type { Caller } from "#contracts/identity";
import { Refused } from "#contracts/reasons";
import type { Steps } from "../api/step.ts";
import type { Env } from "../env.ts";
import { askRuntime } from "../runtime.ts";
import { environmentsOf, sharePeople } from "./environments.ts";

/** The caller in the environment that decides on this member: the home one for a person, a service account's own. */
async function deciding(env: Env, caller: Caller, email: string): Promise<Caller> {
  if (email.trim().toLowerCase().endsWith(".invalid")) return caller;
  return { ...caller, workspace: (await environmentsOf(env, caller.workspace.id)).home };
}

async function withKey(env: Env, caller: Caller, member: MemberView | Refused) {
  if (member instanceof Refused) return member;
  const { id: user, email, name } = member;
  return { member, ...(await env.IDENTITY.keyServiceAccount({ workspace: caller.workspace.id, user, email, name })) };
}

export const memberSteps: Steps = {
  async "members.update"({ env }, caller, { email, role, teams }) {
    if (role === undefined) return askRuntime(env, caller, "members.update", { email, teams });
    const decider = await deciding(env, caller, email);
    const isHere = decider.workspace.id === caller.workspace.id;
    if (!isHere && teams) {
      // Checked first, so that a mistyped team leaves the role as it was too.
      const known = await askRuntime(env, caller, "teams.list", {});
      if (known instanceof Refused) return known;
      const stray = teams.find((team) => !known.some(({ name }) => name === team));
      if (stray !== undefined) return new Refused("not_found", `There is no team named ${stray}. Create it first.`);
    }
    const decided = await askRuntime(env, decider, "members.update", {
      email,
      role,
      teams: isHere ? teams : undefined,
    });
    if (decided instanceof Refused) return decided;
    const member = isHere ? decided : await askRuntime(env, caller, "members.update", { email, teams });
    if (role !== "admin") await env.IDENTITY.withdrawInvitations({ workspace: caller.workspace.id, user: decided.id });
    await sharePeople(env, caller, await environmentsOf(env, caller.workspace.id), decided.id);
    return member instanceof Refused ? member : { ...member, role };
  },

  /** Each step may be repeated, so an admin who got an error sends it again. */
  async "members.revoke"({ env }, caller, input) {
    const member = await askRuntime(env, await deciding(env, caller, input.email), "members.revoke", input);
    if (member instanceof Refused) return member;
    await env.IDENTITY.removeMember({ workspace: caller.workspace.id, user: member.id });
    await sharePeople(env, caller, await environmentsOf(env, caller.workspace.id), member.id);
    return member;
  },

  "serviceAccounts.create": async ({ env }, caller, input) =>
    withKey(env, caller, await askRuntime(env, caller, "serviceAccounts.create", input)),
  "serviceAccounts.rotate": async ({ env }, caller, input) =>
    withKey(env, caller, await askRuntime(env, caller, "serviceAccounts.rotate", input)),
};
