import { accountHandlers } from "./accounts.ts";
import { keyHandlers } from "./rotate.ts";
import { secretHandlers } from "./secrets.ts";

export const credentials = { guarded: { ...secretHandlers, ...accountHandlers }, unguarded: keyHandlers } as const;
