import type { Operation } from "./operation.ts";

export const tenantOperations = {} as const satisfies Record<string, Operation>;

export type TenantMessages = Record<never, never>;
