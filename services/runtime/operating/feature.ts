export const operating = { guarded: {}, unguarded: {} } as const;
