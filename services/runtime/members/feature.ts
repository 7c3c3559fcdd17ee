import { createWorkspace } from "./create-workspace.ts";
import { directoryHandlers } from "./directory.ts";
import { memberHandlers } from "./handlers.ts";
import { joiningHandlers } from "./joining.ts";
import { serviceAccountHandlers } from "./service-accounts.ts";
import { teamHandlers } from "./teams.ts";

export const members = {
  guarded: { ...memberHandlers, ...teamHandlers, ...directoryHandlers, ...serviceAccountHandlers },
  unguarded: { "workspace.create": createWorkspace, ...joiningHandlers },
} as const;
