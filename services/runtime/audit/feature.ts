import { integrationHandlers } from "../integrations/handlers.ts";
import { onSlackInteraction } from "../notifications/slack/interaction.ts";
import { auditHandlers } from "./handlers.ts";

export const audit = {
  guarded: { ...auditHandlers, ...integrationHandlers },
  unguarded: { "slack.interact": onSlackInteraction },
} as const;
