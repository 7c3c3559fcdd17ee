import type { RuntimeOperation } from "#contracts/runtime";
import { approvalHandlers } from "./approvals/handlers.ts";
import { audit } from "./audit/feature.ts";
import { bridges } from "./bridges/feature.ts";
import { calls } from "./calls/feature.ts";
import { capabilities } from "./capabilities/feature.ts";
import { connectionHandlers } from "./connections/handlers.ts";
import type { Context, Handlers } from "./context.ts";
import { credentials } from "./credentials/feature.ts";
import { insights } from "./insights/feature.ts";
import { members } from "./members/feature.ts";
import { operating } from "./operating/feature.ts";
import { policyHandlers } from "./policy/handlers.ts";
import { settingsHandlers } from "./settings/handlers.ts";

const unguarded = {
  ...audit.unguarded,
  ...bridges.unguarded,
  ...calls.unguarded,
  ...capabilities.unguarded,
  ...credentials.unguarded,
  ...insights.unguarded,
  ...members.unguarded,
  ...operating.unguarded,
};

/** These check their caller themselves. */
export const UNGUARDED: Handlers<keyof typeof unguarded, Context> = unguarded;

/** These run only for an active member whose role allows them. */
export const GUARDED: Handlers<Exclude<RuntimeOperation, keyof typeof unguarded>> = {
  ...approvalHandlers,
  ...connectionHandlers,
  ...policyHandlers,
  ...settingsHandlers,
  ...audit.guarded,
  ...bridges.guarded,
  ...calls.guarded,
  ...capabilities.guarded,
  ...credentials.guarded,
  ...insights.guarded,
  ...members.guarded,
  ...operating.guarded,
};
