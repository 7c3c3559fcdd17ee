import type { Json } from "#json/value";
import { type Check, compileTest, type Reading, readArgument } from "./arguments.ts";
import type { Match, OpenFacts } from "./facts.ts";
import type { Rule } from "./rules.ts";
import { type Clock, inWindow } from "./time.ts";

/** A call, with what every rule would otherwise work out again. */
export interface Call {
  facts: OpenFacts;
  subjects: Set<string>;
  clock: Clock;
  /** The patterns that cover its resource. Here and in `arguments`, undefined stands for any. */
  resources: Set<string> | undefined;
  arguments: Json | undefined;
}

/** The best rule that surely matches, and those above it that may: one for each effect is enough. */
export interface Contest {
  sure: Rule | null;
  unsure: Rule[];
}

/** Tests of the same path share a `slot`, where the argument is kept once it has been read. */
interface Entry {
  rule: Rule;
  tests: { slot: number; steps: string[]; check: Check }[];
}

const byRank = (a: Entry, b: Entry): number => b.rule.rank - a.rule.rank;

export class RuleSet {
  readonly #byName: Map<string | null, Entry[]>;
  readonly #candidates = new Map<string | null, Entry[]>();

  constructor(rules: Rule[]) {
    const slots = new Map<string, number>();
    const entries = rules.map((rule) => ({
      rule,
      tests: rule.condition.arguments.map((test) => {
        const slot = slots.get(test.path) ?? slots.size;
        slots.set(test.path, slot);
        return { slot, steps: test.path.split("."), check: compileTest(test) };
      }),
    }));
    this.#byName = Map.groupBy(entries, ({ rule }) => rule.name);
  }

  contest(call: Call): Contest {
    const unsure: Rule[] = [];
    const readings: Reading[] = [];
    for (const entry of this.#candidatesFor(call.facts.target.name)) {
      const { rule } = entry;
      const match = concerns(rule, call) ? matchContent(entry, call, readings) : "no";
      if (match === "yes") return { sure: rule, unsure };
      if (match === "maybe" && !unsure.some(({ effect }) => effect === rule.effect)) unsure.push(rule);
    }
    return { sure: null, unsure };
  }

  /** The rules that name this target or none, best first. */
  #candidatesFor(target: string): Entry[] {
    const name = this.#byName.has(target) ? target : null;
    let entries = this.#candidates.get(name);
    if (!entries) {
      entries = [...new Set([name, null])].flatMap((key) => this.#byName.get(key) ?? []).sort(byRank);
      this.#candidates.set(name, entries);
    }
    return entries;
  }
}

function concerns(rule: Rule, { facts, subjects, clock }: Call): boolean {
  if (rule.connection !== null && rule.connection !== facts.connection) return false;
  if (rule.kind !== null && rule.kind !== facts.target.kind) return false;
  if (rule.access !== null && rule.access !== facts.access) return false;
  for (const subject of rule.subjects) if (!subjects.has(subject)) return false;
  return rule.window === null || inWindow(rule.window, (rule.window.clock ?? clock).secondOfWeek(facts.now));
}

function matchContent({ rule, tests }: Entry, call: Call, readings: Reading[]): Match {
  let match: Match = "yes";
  if (rule.resource !== null) {
    if (call.resources === undefined) match = "maybe";
    else if (!call.resources.has(rule.resource)) return "no";
  }
  if (call.arguments === undefined) return tests.length > 0 ? "maybe" : match;
  for (const { slot, steps, check } of tests) {
    readings[slot] ??= readArgument(call.arguments, steps);
    const outcome = check(readings[slot]);
    if (outcome === "no") return "no";
    if (outcome === "maybe") match = "maybe";
  }
  return match;
}
