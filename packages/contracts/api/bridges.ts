import type { Operation } from "./operation.ts";

export const bridgeOperations = {} as const satisfies Record<string, Operation>;

export type BridgeMessages = Record<never, never>;
