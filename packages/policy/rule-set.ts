import type { ArgumentTest } from "#contracts/condition";
import type { Json } from "#json/value";
import { type Check, compileTest, type Reading, readArgument } from "./arguments.ts";
import type { Match, OpenFacts } from "./facts.ts";
import { Patterns } from "./patterns.ts";
import type { Rule } from "./rules.ts";
import { type Clock, inWindow, type Window } from "./time.ts";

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

/** An argument that some rule tests. A call reads it once, and keeps the reading under `id`. */
interface Argument {
  id: number;
  steps: string[];
  patterns: Patterns;
}

interface Test {
  argument: Argument;
  check: Check;
}

interface Entry {
  rule: Rule;
  /** Its subjects by number, which is quicker to look up than text. */
  subjects: number[];
  tests: Test[];
}

const byRank = (a: Entry, b: Entry): number => b.rule.rank - a.rule.rank;

export class RuleSet {
  readonly #subjects = new Map<string, number>();
  readonly #windows: Window[];
  readonly #byName: Map<string | null, Entry[]>;
  readonly #candidates = new Map<string | null, Entry[]>();

  constructor(rules: Rule[]) {
    const byPath = new Map<string, Argument>();
    const byText = new Map<string, Test>();
    const testOf = (written: ArgumentTest): Test => {
      const { path } = written;
      const text = JSON.stringify(written);
      const argument = byPath.get(path) ?? { id: byPath.size, steps: path.split("."), patterns: new Patterns() };
      const test = byText.get(text) ?? { argument, check: compileTest(written, argument.patterns) };
      byPath.set(path, argument);
      byText.set(text, test);
      return test;
    };
    const numberOf = (subject: string): number => {
      const number = this.#subjects.get(subject) ?? this.#subjects.size;
      this.#subjects.set(subject, number);
      return number;
    };
    const entries = rules.map((rule) => ({
      rule,
      subjects: rule.subjects.map(numberOf),
      tests: rule.condition.arguments.map(testOf),
    }));
    this.#byName = Map.groupBy(entries, ({ rule }) => rule.name);
    this.#windows = rules.flatMap(({ window }) => window ?? []);
  }

  /** All that these rules can tell of a caller and a time: which of their subjects and windows hold. */
  standing(subjects: Set<string>, clock: Clock, now: number): string {
    const held = [...subjects].flatMap((subject) => this.#subjects.get(subject) ?? []);
    return `${held} ${this.#windows.map((window) => Number(isOpen(window, clock, now))).join("")}`;
  }

  contest(call: Call): Contest {
    const unsure: Rule[] = [];
    const readings: Reading[] = [];
    const held = new Uint8Array(this.#subjects.size);
    for (const subject of call.subjects) {
      const number = this.#subjects.get(subject);
      if (number !== undefined) held[number] = 1;
    }
    for (const entry of this.#candidatesFor(call.facts.target.name)) {
      const { rule } = entry;
      const match = concerns(entry, call, held) ? matchContent(entry, call, readings) : "no";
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

function isOpen(window: Window, clock: Clock, now: number): boolean {
  return inWindow(window, (window.clock ?? clock).secondOfWeek(now));
}

function concerns({ rule, subjects }: Entry, { facts, clock }: Call, held: Uint8Array): boolean {
  if (rule.connection !== null && rule.connection !== facts.connection) return false;
  if (rule.kind !== null && rule.kind !== facts.target.kind) return false;
  if (rule.access !== null && rule.access !== facts.access) return false;
  for (const subject of subjects) if (held[subject] === 0) return false;
  return rule.window === null || isOpen(rule.window, clock, facts.now);
}

function matchContent({ rule, tests }: Entry, call: Call, readings: Reading[]): Match {
  let match: Match = "yes";
  if (rule.resource !== null) {
    if (call.resources === undefined) match = "maybe";
    else if (!call.resources.has(rule.resource)) return "no";
  }
  if (call.arguments === undefined) return tests.length > 0 ? "maybe" : match;
  for (const { argument, check } of tests) {
    const reading = readings[argument.id] ?? readArgument(call.arguments, argument.steps);
    readings[argument.id] = reading;
    const outcome = check(reading);
    if (outcome === "no") return "no";
    if (outcome === "maybe") match = "maybe";
  }
  return match;
}
