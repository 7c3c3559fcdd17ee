// `npx drizzle-kit generate --config packages/store/drizzle.config.ts` drafts the next tenant migration.
export default {
  dialect: "sqlite",
  casing: "snake_case",
  schema: "packages/store/schema.ts",
  out: "migrations/tenant",
};
