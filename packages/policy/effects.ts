import type { Effect, Mode } from "#contracts/policy";
import type { Access } from "#contracts/review";

export const STRICTNESS: Readonly<Record<Effect, number>> = { allow: 0, ask: 1, deny: 2 };

/** The second only if it is stricter than the first. */
export function stricter<T extends { effect: Effect }>(first: T, second: T): T {
  return STRICTNESS[second.effect] > STRICTNESS[first.effect] ? second : first;
}

export const MODES: Readonly<Record<Mode, Record<Access, Effect>>> = {
  allow: { read: "allow", write: "allow" },
  "ask-writes": { read: "allow", write: "ask" },
  "deny-writes": { read: "allow", write: "deny" },
  "deny-all": { read: "deny", write: "deny" },
};
