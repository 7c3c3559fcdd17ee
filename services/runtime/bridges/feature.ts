export const bridges = { guarded: {}, unguarded: {} } as const;
