import { createWorkspace } from "./create-workspace.ts";
import { memberHandlers } from "./handlers.ts";
import { teamHandlers } from "./teams.ts";

export const members = {
  guarded: { ...memberHandlers, ...teamHandlers },
  unguarded: { "workspace.create": createWorkspace },
} as const;
