import { expect, test } from "vitest";
import { exportLine, GENESIS, nextLink } from "./chain.ts";
import { verifyExport } from "./verify.ts";

const linkAfter = (head, detail) => nextLink(head, "w", 0, { kind: "decision", detail });
const DETAILS = ["plain", "two\nlines\u2028", "密钥 \ud800", `","prev":"${"0".repeat(64)}"`, "last"];
const links = [];
for (const detail of DETAILS) links.push(linkAfter(links.at(-1) ?? GENESIS, detail));
const lines = links.map(exportLine);
const rehashed = exportLine(linkAfter(links[1], "forged"));

test("an export is intact however it was saved", async () => {
  const intact = { intact: true, rows: 5, head: links[4].hash };
  expect(await verifyExport(lines)).toEqual(intact);
  expect(
    await verifyExport(
      Buffer.from(`\ufeff${lines.join("\r\n")}\r\n\r\n`)
        .toString()
        .split("\n"),
    ),
  ).toEqual(intact);
});

test.each([
  ["an edited row", lines.with(0, lines[0].replace("plain", "other")), 1, "does not match its hash"],
  ["an edited row with a new hash", lines.with(2, rehashed), 4, "does not follow"],
  ["a dropped row", lines.toSpliced(2, 1), 3, "row 4 stands in its place"],
  ["a dropped first row", lines.slice(1), 1, "row 2 stands in its place"],
  ["an inserted row", lines.toSpliced(2, 0, rehashed), 4, "row 3 stands in its place"],
  ["reordered rows", lines.with(1, lines[2]).with(2, lines[1]), 2, "row 3 stands in its place"],
  ["a cut line", lines.with(4, lines[4].slice(0, -9)), 5, "not an exported audit row"],
  ["an empty file", [""], 1, "no rows"],
])("%s is found", async (_name, changed, row, problem) => {
  expect(await verifyExport(changed)).toEqual({ intact: false, row, problem: expect.stringContaining(problem) });
});

test("rows cut from the end show only in the head", async () => {
  expect(await verifyExport(lines.slice(0, 3))).toEqual({ intact: true, rows: 3, head: links[2].hash });
});
