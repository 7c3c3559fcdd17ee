export const capabilities = { guarded: {}, unguarded: {} } as const;
