import type { Caller } from "./caller.ts";

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function milliseconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Has each caller send one call after another, until `calls` have been sent in all. */
export async function load(callers: Caller[], tool: string, calls: number): Promise<void> {
  let left = calls;
  await Promise.all(
    callers.map(async (caller) => {
      while (left-- > 0) await caller.call(tool);
    }),
  );
}

export const perSecond = (callers: Caller[], tool: string, calls: number) => async (): Promise<number> =>
  (1000 * calls) / (await milliseconds(() => load(callers, tool, calls)));

/**
 * The median of each measure over `rounds`, after `warmUps` rounds that do not count. They take turns within each
 * round, so that whatever else the machine does falls on all alike.
 */
export async function interleave<Name extends string>(
  measures: Record<Name, () => Promise<number>>,
  { rounds, warmUps }: { rounds: number; warmUps: number },
): Promise<Record<Name, number>> {
  const samples = Object.fromEntries(Object.keys(measures).map((name) => [name, []]));
  for (let round = -warmUps; round < rounds; round++) {
    for (const [name, measure] of Object.entries(measures)) {
      const value = await measure();
      if (round >= 0) samples[name].push(value);
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values)]));
}

export const latencies = (works: Record<string, () => Promise<unknown>>, rounds = 400) =>
  interleave(Object.fromEntries(Object.entries(works).map(([name, work]) => [name, () => milliseconds(work)])), {
    rounds,
    warmUps: rounds >> 2,
  });
