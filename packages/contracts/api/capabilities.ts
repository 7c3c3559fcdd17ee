import { z } from "zod";
import { CallRequest } from "../call.ts";
import type { Operation } from "./operation.ts";

export const capabilityOperations = {
  "calls.create": {
    method: "POST",
    path: "/calls",
    summary: "Call a tool by its personal-URL name. The answer is the MCP result, whatever its status",
    role: "member",
    input: CallRequest,
    output: z.looseObject({
      content: z.array(z.record(z.string(), z.unknown())),
      isError: z.boolean().optional(),
      _meta: z.record(z.string(), z.unknown()),
    }),
  },
} as const satisfies Record<string, Operation>;

export interface CapabilityMessages {
  "calls.create": never;
}
