import { accountHandlers } from "./accounts.ts";
import { secretHandlers } from "./secrets.ts";

export const credentials = { guarded: { ...secretHandlers, ...accountHandlers }, unguarded: {} } as const;
