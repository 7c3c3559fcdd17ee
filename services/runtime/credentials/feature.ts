import { secretHandlers } from "./secrets.ts";

export const credentials = { guarded: { ...secretHandlers }, unguarded: {} } as const;
