import type { Operation } from "./operation.ts";

export const insightOperations = {} as const satisfies Record<string, Operation>;
