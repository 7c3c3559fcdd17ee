import { agentHandlers } from "../catalogue/agent-handlers.ts";
import { reviewHandlers } from "../catalogue/review-handlers.ts";
import { call } from "./call.ts";
import { markCancelled, markDelivered } from "./delivery.ts";

export const calls = {
  guarded: { ...agentHandlers, ...reviewHandlers },
  unguarded: { "agent.call": call, "agent.delivered": markDelivered, "agent.cancelled": markCancelled },
} as const;
