import { sha256Hex } from "#sealing/hash";
import { GENESIS, type Head } from "./chain.ts";

export type Verdict = { intact: true; rows: number; head: string } | { intact: false; row: number; problem: string };

const LINE = /^(\{"seq":(\d+),.*,"prev":"([0-9a-f]{64})"),"hash":"([0-9a-f]{64})"\}$/s;

/** Checks an export from its first row, in constant memory. `row` is the first position that is wrong. */
export async function verifyExport(lines: AsyncIterable<string> | Iterable<string>): Promise<Verdict> {
  let head: Head = GENESIS;
  for await (const text of lines) {
    const line = text.trim();
    if (line === "") continue;
    const row = head.seq + 1;
    const [, entry, seq, prev, hash] = LINE.exec(line) ?? [];
    if (hash === undefined) return { intact: false, row, problem: "it is not an exported audit row" };
    if (sha256Hex(`${entry}}`) !== hash) return { intact: false, row, problem: "its text does not match its hash" };
    if (Number(seq) !== row) return { intact: false, row, problem: `row ${seq} stands in its place` };
    if (prev !== head.hash) return { intact: false, row, problem: "it does not follow from the row before it" };
    head = { seq: row, hash };
  }
  if (head.seq === 0) return { intact: false, row: 1, problem: "the file holds no rows" };
  return { intact: true, rows: head.seq, head: head.hash };
}
