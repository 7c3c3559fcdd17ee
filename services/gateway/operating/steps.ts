import type { Steps } from "../api/step.ts";

export const operatingSteps: Steps = {};
