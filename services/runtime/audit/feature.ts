import { publicKeyOf } from "#audit/checkpoint";
import type { Context } from "../context.ts";
import { integrationHandlers } from "../integrations/handlers.ts";
import { onSlackInteraction } from "../notifications/slack/interaction.ts";
import { captureHandlers } from "./capture.ts";
import { auditHandlers } from "./handlers.ts";

export const audit = {
  guarded: { ...auditHandlers, ...captureHandlers, ...integrationHandlers },
  unguarded: {
    "slack.interact": onSlackInteraction,
    "audit.key": ({ env }: Context): string => publicKeyOf(env.AUDIT_SIGNING_KEY),
  },
} as const;
