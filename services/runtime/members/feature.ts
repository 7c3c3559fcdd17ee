import { createWorkspace } from "./create-workspace.ts";
import { directoryHandlers } from "./directory.ts";
import { memberHandlers } from "./handlers.ts";
import { teamHandlers } from "./teams.ts";

export const members = {
  guarded: { ...memberHandlers, ...teamHandlers, ...directoryHandlers },
  unguarded: { "workspace.create": createWorkspace },
} as const;
