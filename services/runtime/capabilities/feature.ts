import { capabilityHandlers } from "./handlers.ts";

export const capabilities = { guarded: capabilityHandlers, unguarded: {} } as const;
