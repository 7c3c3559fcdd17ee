import { isJsonObject, isRawNumber, type Json } from "#json/value";
import { BASE_STEPS, MAX_STEPS, STEPS_PER_CHAR, STEPS_PER_VALUE } from "./limits.ts";

/** Ends a validation. It is thrown, so that `not` or `anyOf` cannot turn running out into a pass. */
export class Exhausted extends Error {}

/** Ends a compilation, with the reason that an admin reads. */
export class Unsupported extends Error {}

/** The work that checking one value may take. */
export class Budget {
  readonly #value: Json;
  #spent = 0;
  #allowed = BASE_STEPS;

  constructor(value: Json) {
    this.#value = value;
  }

  spend(steps: number): void {
    this.#spent += steps;
    if (this.#spent <= this.#allowed) return;
    // Few values outrun the base allowance, so only those are measured.
    this.#allowed = Math.min(MAX_STEPS, BASE_STEPS + allowanceFor(this.#value));
    if (this.#spent > this.#allowed) throw new Exhausted("takes too much work to check against this schema");
  }
}

function allowanceFor(value: Json): number {
  let steps = 0;
  const pending = [value];
  for (let next = pending.pop(); next !== undefined && steps < MAX_STEPS; next = pending.pop()) {
    steps += STEPS_PER_VALUE;
    if (typeof next === "string") steps += next.length * STEPS_PER_CHAR;
    else if (isRawNumber(next)) pending.push(next.rawJSON);
    else if (Array.isArray(next)) for (const item of next) pending.push(item);
    else if (isJsonObject(next)) for (const [key, item] of Object.entries(next)) pending.push(key, item);
  }
  return steps;
}
