import type { Steps } from "../api/step.ts";
import { exportAudit } from "./export.ts";

export const auditSteps: Steps = {
  "audit.export": ({ env }, caller, input) => exportAudit(env, caller, input),
};
