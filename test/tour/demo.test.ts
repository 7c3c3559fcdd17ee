import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";

test("the tour plays to its end", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [join(import.meta.dirname, "demo.ts")]);
  const statuses = [...stdout.matchAll(/→ (\w+)/g)].map(([, status]) => status);
  expect(statuses).toEqual(["completed", "approval_required", "completed", "duplicate"]);
  expect(stdout).toMatch(/own_request.*Intact: \d+ rows.*Altered at row \d+/s);
});
