import type { Turn } from "./converse.ts";

/** A closed connection shows only once something is written to it, so every stream of a call beats this often. */
export const HEARTBEAT_MS: number = 1000;
/** A quicker answer goes as plain JSON, which costs less. */
const STREAM_AFTER_MS = 2000;

/** The SDK opens a stream for the first notification, and has no public way to open one without. */
interface Upgradable {
  _sse?: unknown;
  upgradeToSse(): void;
}

/** Calls `cancel` if a 2026-07-28 client hangs up before the work is done, which is how it cancels. */
export async function unlessHungUp<Value>(turn: Turn, cancel: () => void, work: Promise<Value>): Promise<Value> {
  const transport = turn.transport as unknown as Upgradable;
  const timer = setTimeout(() => transport._sse ?? transport.upgradeToSse(), STREAM_AFTER_MS);
  turn.signal.addEventListener("abort", cancel);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
    turn.signal.removeEventListener("abort", cancel);
  }
}
