import type { Operation } from "./operation.ts";

export const operatingOperations = {} as const satisfies Record<string, Operation>;

export type OperatingMessages = Record<never, never>;
