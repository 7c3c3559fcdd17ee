import { agentHandlers } from "../catalogue/agent-handlers.ts";
import { watch } from "../catalogue/announce.ts";
import { listContent } from "../catalogue/content.ts";
import { reviewHandlers } from "../catalogue/review-handlers.ts";
import { call } from "./call.ts";
import { markCancelled, markDelivered } from "./delivery.ts";

export const calls = {
  guarded: { ...agentHandlers, ...reviewHandlers, "agent.content": listContent, "agent.watch": watch },
  unguarded: { "agent.call": call, "agent.delivered": markDelivered, "agent.cancelled": markCancelled },
} as const;
