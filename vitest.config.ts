import { defineConfig } from "vitest/config";

const timeouts = { testTimeout: 60_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    projects: [
      { test: { ...timeouts, name: "unit", include: ["{packages,services,scripts}/**/*.test.ts"] } },
      {
        test: {
          ...timeouts,
          name: "mesh",
          include: ["test/**/*.test.ts"],
          globalSetup: "test/support/global-setup.ts",
        },
      },
    ],
  },
});
