import { admissionHandlers } from "./admission.ts";
import { bridgeHandlers } from "./handlers.ts";

export const bridges = { guarded: { ...bridgeHandlers }, unguarded: { ...admissionHandlers } } as const;
