import type { Steps } from "../api/step.ts";

export const bridgeSteps: Steps = {};
