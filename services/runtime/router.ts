import { OPERATIONS } from "#contracts/api/operations";
import { MAX_NESTING_LEVELS } from "#contracts/limits";
import { type Reason, Refused } from "#contracts/reasons";
import type { RuntimeInput, RuntimeOperation, RuntimeRequest, RuntimeService } from "#contracts/runtime";
import { EnvelopeError, openEnvelope } from "#envelope/envelope";
import { parseExact } from "#json/parse";
import { logFault } from "#log/fault";
import { approvalHandlers } from "./approvals/handlers.ts";
import { auditHandlers } from "./audit/handlers.ts";
import { call } from "./calls/call.ts";
import { markCancelled, markDelivered } from "./calls/delivery.ts";
import { agentHandlers } from "./catalogue/agent-handlers.ts";
import { reviewHandlers } from "./catalogue/review-handlers.ts";
import { connectionHandlers } from "./connections/handlers.ts";
import { secretHandlers } from "./connections/secrets.ts";
import { actor, type Context, type Handlers, type MemberContext } from "./context.ts";
import type { Env } from "./env.ts";
import { integrationHandlers } from "./integrations/handlers.ts";
import { createWorkspace } from "./members/create-workspace.ts";
import { memberHandlers } from "./members/handlers.ts";
import { teamHandlers } from "./members/teams.ts";
import { onSlackInteraction } from "./notifications/slack/interaction.ts";
import { policyHandlers } from "./policy/handlers.ts";
import { settingsHandlers } from "./settings/handlers.ts";

/** These check their caller themselves. Every other operation needs an active member. */
type Unguarded = "workspace.create" | `agent.${"call" | "delivered" | "cancelled"}` | "slack.interact";

const GUARDED: Handlers<Exclude<RuntimeOperation, Unguarded>> = {
  ...agentHandlers,
  ...memberHandlers,
  ...teamHandlers,
  ...connectionHandlers,
  ...secretHandlers,
  ...reviewHandlers,
  ...policyHandlers,
  ...approvalHandlers,
  ...auditHandlers,
  ...settingsHandlers,
  ...integrationHandlers,
};

const RECORDED_REFUSALS: Reason[] = ["not_a_member", "forbidden", "own_request"];

/** Refuses anything but a request that the gateway signed for this object, operation, body and caller. */
export async function openRequest(
  env: Env,
  object: DurableObjectId,
  envelope: string,
  operation: string,
  body: string,
): Promise<RuntimeRequest> {
  const hop = { from: "gateway", to: "runtime", key: env.GATEWAY_TO_RUNTIME_KEY } as const;
  const { workspace, user, client } = await openEnvelope(hop, envelope, { operation, body });
  if (!env.WORKSPACES.idFromName(workspace).equals(object))
    throw new EnvelopeError("The envelope names another workspace");
  const request = parseExact(body, MAX_NESTING_LEVELS + 1) as unknown as RuntimeRequest;
  const { caller } = request;
  if (caller.workspace.id !== workspace || caller.user !== user || caller.client !== client) {
    throw new EnvelopeError("The envelope names another caller");
  }
  return request;
}

export async function route(
  context: Context,
  operation: RuntimeOperation,
  input: unknown,
  bytes: number,
): ReturnType<RuntimeService["handle"]> {
  try {
    const output = await run(context, operation, input, bytes);
    return output instanceof Refused ? { refusal: { ...output } } : { json: JSON.stringify(output) };
  } catch (error) {
    logFault(operation, error);
    return { refusal: { reason: "internal_error" } };
  }
}

// The gateway parsed the input and signed it, which is what the casts here rest on.
function run(context: Context, operation: RuntimeOperation, input: unknown, bytes: number): unknown {
  switch (operation) {
    case "agent.call":
      return call(context, input as RuntimeInput<typeof operation>, bytes);
    case "agent.delivered":
      return markDelivered(context, input as RuntimeInput<typeof operation>);
    case "agent.cancelled":
      return markCancelled(context, input as RuntimeInput<typeof operation>);
    case "workspace.create":
      return createWorkspace(context, input as RuntimeInput<typeof operation>);
    case "slack.interact":
      return onSlackInteraction(context, input as RuntimeInput<typeof operation>);
    default:
      return runGuarded(context, operation, input);
  }
}

async function runGuarded(context: Context, operation: keyof typeof GUARDED, input: unknown): Promise<unknown> {
  const state = await context.ledger.read();
  const member = state.members.get(context.caller.user);
  const handler = GUARDED[operation] as (context: MemberContext, input: unknown) => unknown;
  const needsAdmin = !(operation in agentHandlers) && Reflect.get(OPERATIONS, operation).role !== "member";

  let output: unknown;
  if (!member?.active) output = new Refused("not_a_member");
  else if (needsAdmin && member.role !== "admin") output = new Refused("forbidden");
  else output = await handler({ ...context, member, state }, input);

  if (output instanceof Refused && RECORDED_REFUSALS.includes(output.reason)) {
    const event = { action: operation, ...actor({ ...context, member }), reason: output.reason };
    await context.ledger.commit((tx) => context.refusals.record(tx, { type: "admin", status: "denied", ...event }));
  }
  return output;
}
