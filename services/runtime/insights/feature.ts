export const insights = { guarded: {}, unguarded: {} } as const;
