import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { brokenImportRules } from "./import-rules.ts";

function check(file: string, source: string) {
  const root = mkdtempSync(join(tmpdir(), "postern-imports-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const imports = { "#cli/*": "./packages/cli/*.ts", "#json/*": "./packages/json/*.ts", "#b/*": "./services/b/*.ts" };
  writeFileSync(join(root, "package.json"), JSON.stringify({ imports }));
  mkdirSync(dirname(join(root, file)), { recursive: true });
  writeFileSync(join(root, file), `// first line\n${source}`);
  return brokenImportRules(root);
}

test.each([
  ["services/a/x.ts", 'import { y } from "../b/y.ts";', "services never import each other"],
  ["services/a/deep/x.ts", 'import type { Y } from "../../b/y.ts";', "services never import each other"],
  ["services/a/x.ts", 'export * from "#b/y";', "services never import each other"],
  ["services/a/x.test.ts", 'import "../b/y.ts";', "services never import each other"],
  ["packages/p/x.ts", 'await import("../../services/a/y.ts");', "packages never import services"],
  ["services/a/x.ts", 'import { y } from "#cli/y";', "the command line runs on Node"],
  ["packages/p/x.ts", 'import { y } from "../../test/support/y.ts";', "only tests import from test/"],
])("%s may not say %s", (file, source, rule) => {
  expect(check(file, source)).toEqual([expect.stringContaining(`${file}:2: ${rule}`)]);
});

test.each([
  ["services/a/deep/x.ts", 'import { y } from "../y.ts";'],
  ["services/a/x.ts", 'import { y } from "#json/y";'],
  ["packages/cli/x.ts", 'import { y } from "#cli/y";'],
  ["services/a/x.test.ts", 'import { y } from "../../test/support/y.ts";'],
])("%s may say %s", (file, source) => {
  expect(check(file, source)).toEqual([]);
});
