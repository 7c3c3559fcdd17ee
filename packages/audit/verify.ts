import { sha256Hex } from "#sealing/hash";
import { GENESIS, type Head } from "./chain.ts";
import { Checkpoint, isGenuine } from "./checkpoint.ts";

export type Verdict =
  | { intact: true; rows: number; head: string; workspace: string; signedAt: string; key: string }
  | { intact: false; row: number; problem: string };

/** What the auditor knows from somewhere other than the export. */
export interface Trust {
  /** If any are given, one of them must have signed the last checkpoint, which vouches for all before it. */
  keys?: string[];
  /** Genuine checkpoints that were kept earlier. The export must hold each. */
  checkpoints?: Checkpoint[];
}

const LINE = /^(\{"seq":(\d+),.*,"prev":"([0-9a-f]{64})"),"hash":"([0-9a-f]{64})"\}$/s;
const IS_CHECKPOINT = /^\{"seq":\d+,"time":"[^"]*","workspace":"[^"]*","type":"checkpoint"/;

function readCheckpoint(line: string): Checkpoint | undefined {
  try {
    return Checkpoint.refine(isGenuine).parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

/** Checks an export from its first row, in constant memory. `row` is the first position that is wrong. */
export async function verifyExport(
  lines: AsyncIterable<string> | Iterable<string>,
  { keys = [], checkpoints = [] }: Trust = {},
): Promise<Verdict> {
  const kept = Map.groupBy(checkpoints, ({ seq }) => seq);
  let head: Head = GENESIS;
  let signed: Checkpoint | undefined;
  const broken = (problem: string, row = head.seq + 1): Verdict => ({ intact: false, row, problem });

  for await (const text of lines) {
    const line = text.trim();
    if (line === "") continue;
    const [, entry, seq, prev, hash] = LINE.exec(line) ?? [];
    if (hash === undefined) return broken("it is not an exported audit row");
    if (sha256Hex(`${entry}}`) !== hash) return broken("its text does not match its hash");
    if (Number(seq) !== head.seq + 1) return broken(`row ${seq} stands in its place`);
    if (prev !== head.hash) return broken("it does not follow from the row before it");
    const other = kept.get(head.seq + 1)?.find((checkpoint) => checkpoint.hash !== hash);
    if (other)
      return broken(
        `it is not the checkpoint kept from ${other.time}, so a row up to here was rewritten, or that is of another workspace`,
      );
    if (IS_CHECKPOINT.test(line)) {
      signed = readCheckpoint(line);
      if (!signed) return broken("its signature does not fit, so a row up to here was rewritten");
    }
    head = { seq: head.seq + 1, hash };
  }

  if (head.seq === 0) return broken("the file holds no rows");
  const beyond = checkpoints.find(({ seq }) => seq > head.seq);
  if (beyond) return broken(`the export ends before row ${beyond.seq}, the checkpoint kept from ${beyond.time}`);
  if (signed?.seq !== head.seq) return broken("the export does not end in a checkpoint, so its end was cut off");
  const { workspace, time, detail } = signed;
  if (keys.length > 0 && !keys.includes(detail.key)) {
    return broken(`it is signed by ${detail.key}, which is not among the keys given`, head.seq);
  }
  return { intact: true, rows: head.seq, head: head.hash, workspace, signedAt: time, key: detail.key };
}
