import { join } from "node:path";
import { defineConfig } from "vitest/config";

// Most of the suite's time goes to starting Node and workerd, and to code that runs too briefly to be worth optimising.
process.env.NODE_COMPILE_CACHE ??= join(import.meta.dirname, "dist/compile-cache");
process.env.MINIFLARE_WORKERD_V8_FLAGS ??= "--no-opt --no-maglev --min-semi-space-size=16";

const common = { testTimeout: 120_000, hookTimeout: 180_000, restoreMocks: true, unstubEnvs: true };
const globalSetup = "test/support/global-setup.ts";

/** These keep a home folder or a clock for the whole file, so each file needs a process of its own. */
const ISOLATED = [
  "test/{cli,eval}/*.test.ts",
  "test/bridge/{bridge,examples}.test.ts",
  "test/evidence/audit.test.ts",
  "test/ship/operating.test.ts",
  "test/faults/{ledger,simulation}.test.ts",
];

/** `npm test` with no path leaves these out, so that CI fits in 15 minutes on two cores. `npm run test:all` has them. */
const SLOW = [
  "test/bridge/{examples,protocols,transports}.test.ts",
  "test/cli/{connections,decisions,dev,login}.test.ts",
  "test/credentials/{conformance,kinds,rotation}.test.ts",
  "test/dashboard/{connections,pages}.test.ts",
  "test/drivers/{a2a,example,openapi}.test.ts",
  "test/{eval,ship}/*.test.ts",
  "test/mcp/{content,legs,live}.test.ts",
  "test/tenants/{clients,people}.test.ts",
];
const skipped = process.env.POSTERN_TESTS === "quick" ? SLOW : [];

export default defineConfig({
  test: {
    // One more than the cores of a small machine, since a test often waits.
    maxWorkers: 3,
    projects: [
      {
        test: {
          ...common,
          name: "mesh",
          include: ["test/**/*.test.ts"],
          exclude: [...ISOLATED, ...skipped],
          isolate: false,
          globalSetup,
        },
      },
      { test: { ...common, name: "isolated", include: ISOLATED, exclude: skipped, globalSetup } },
      { test: { ...common, name: "unit", include: ["{packages,services,scripts}/**/*.test.ts"], isolate: false } },
    ],
  },
});
