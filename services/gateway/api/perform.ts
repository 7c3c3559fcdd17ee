import type { Context } from "hono";
import type { OperationName } from "#contracts/api/operations";
import type { Caller } from "#contracts/identity";
import type { RuntimeOperation } from "#contracts/runtime";
import { auditSteps } from "../audit/steps.ts";
import { capabilitySteps } from "../capabilities/steps.ts";
import { credentialSteps } from "../credentials/steps.ts";
import type { App } from "../env.ts";
import { askRuntime } from "../runtime.ts";
import { tenantSteps } from "../tenants/steps.ts";
import type { Step, Steps } from "./step.ts";

const STEPS: Steps = {
  ...auditSteps,
  ...capabilitySteps,
  ...credentialSteps,
  ...tenantSteps,
};

/** `input` has been parsed by the operation's own schema, which is what the casts rest on. */
export function perform(c: Context<App>, caller: Caller, name: OperationName, input: object): Promise<unknown> {
  const step = STEPS[name] as Step<OperationName> | undefined;
  return step ? step(c, caller, input as never) : askRuntime(c.env, caller, name as RuntimeOperation, input as never);
}
