import type { Context } from "hono";
import type { Input, OperationName, Output } from "#contracts/api/operations";
import { secretContext } from "#contracts/broker";
import type { Caller } from "#contracts/identity";
import { Refused } from "#contracts/reasons";
import type { RuntimeOperation } from "#contracts/runtime";
import { sealTo } from "#sealing/transit";
import { Calls } from "../call.ts";
import type { App } from "../env.ts";
import { askRuntime } from "../runtime.ts";
import { exportAudit } from "./export-audit.ts";

type Step<Name extends OperationName> = (
  c: Context<App>,
  caller: Caller,
  input: Input<Name>,
) => Promise<Output<Name> | Response | Refused>;

/** The operations that need more than to be passed to the runtime. */
const STEPS: { [Name in OperationName]?: Step<Name> } = {
  "audit.export": ({ env }, caller) => exportAudit(env, caller),

  async "calls.create"(c, caller, call) {
    const calls = new Calls(c, caller, null);
    const { result } = await calls.send(call, { request: null });
    return calls.deliver(
      new Response(result, { headers: { "content-type": "application/json", "cache-control": "no-store" } }),
    );
  },

  async "secrets.set"({ env }, caller, { value, ...of }) {
    const sealed = await sealTo(env.BROKER_PUBLIC_KEY, value, secretContext(caller.workspace.id, caller.user, of));
    return askRuntime(env, caller, "secrets.set", { ...of, sealed });
  },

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

/** `input` has been parsed by the operation's own schema, which is what the casts rest on. */
export function perform(c: Context<App>, caller: Caller, name: OperationName, input: object): Promise<unknown> {
  const step = STEPS[name] as Step<OperationName> | undefined;
  return step ? step(c, caller, input as never) : askRuntime(c.env, caller, name as RuntimeOperation, input as never);
}
