import { LRUCache } from "lru-cache";
import type { Budget } from "../budget.ts";
import { MAX_PATTERN_STATES_PER_SCHEMA } from "../limits.ts";
import {
  AT_END,
  AT_START,
  AT_WORD_EDGE,
  type Automaton,
  buildProgram,
  FIRST_LOOKAROUND,
  type Program,
  type State,
} from "./automaton.ts";
import { parsePattern } from "./parse.ts";

/** Every state that an automaton can be in at once, with the moves from there that have been worked out. */
interface Frontier {
  reading: Extract<State, { kind: "char" }>[];
  matched: boolean;
  moves: Map<number, Frontier>;
}

/** One bit for each position in the text. */
type Positions = Uint8Array;

const CODE_POINTS = 0x110000;
const STEPS_PER_STATE = 12;
const STEPS_PER_SOURCE_CHAR = 50;
const STEPS_PER_SCAN = 20;
const STEPS_PER_NEW_MOVE = 60;
const MAX_REMEMBERED_STEPS = 2_000_000;
const WORD_CHAR = /\w/;

const programs = new LRUCache<string, { program: Program; steps: number }>({
  maxSize: MAX_PATTERN_STATES_PER_SCHEMA * STEPS_PER_STATE,
  sizeCalculation: ({ steps }) => steps,
  memoMethod(source) {
    const pattern = parsePattern(source);
    const steps = pattern.states * STEPS_PER_STATE + source.length * STEPS_PER_SOURCE_CHAR;
    return { program: buildProgram(pattern), steps };
  },
});

/**
 * Matches patterns in time linear in the text: one pass for each lookaround, then one for the pattern.
 * What it learns lasts for one validation, so that the steps spent never depend on earlier calls.
 */
export class Matcher {
  readonly #budget: Budget;
  readonly #programs = new Map<string, Program>();
  readonly #frontiers = new Map<Automaton, Map<string | number, Frontier>>();
  #rememberedSteps = 0;

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  test(source: string, text: string): boolean {
    const { main, lookarounds, unicode } = this.#program(source);
    const holding: Positions[] = [];
    for (const lookaround of lookarounds) {
      const positions = new Uint8Array((text.length >> 3) + 1);
      this.#scan(lookaround, text, unicode, holding, positions);
      holding.push(positions);
    }
    return this.#scan(main, text, unicode, holding, null);
  }

  #program(source: string): Program {
    const known = this.#programs.get(source);
    if (known) return known;
    const { program, steps } = programs.memo(source);
    this.#budget.spend(steps);
    this.#programs.set(source, program);
    return program;
  }

  /** Marks in `found` each position where a match ends. With no `found`, stops at the first. */
  #scan(automaton: Automaton, text: string, unicode: boolean, holding: Positions[], found: Positions | null): boolean {
    const { backwards, facts: asked } = automaton;
    const stepsPerChar = 1 + (asked & AT_WORD_EDGE) + (asked >= FIRST_LOOKAROUND ? holding.length : 0);
    this.#budget.spend(STEPS_PER_SCAN + text.length * stepsPerChar);
    const end = backwards ? 0 : text.length;
    let at = text.length - end;
    let frontier = this.#first(automaton, factsAt(text, at, asked, holding));
    while (true) {
      if (frontier.matched) {
        if (!found) return true;
        found[at >> 3] = (found[at >> 3] ?? 0) | (1 << (at & 7));
      }
      if (at === end) return false;
      const pair = unicode ? (text.codePointAt(backwards ? at - 2 : at) ?? 0) : 0;
      const code = pair > 0xffff ? pair : text.charCodeAt(backwards ? at - 1 : at);
      at += (pair > 0xffff ? 2 : 1) * (backwards ? -1 : 1);
      const facts = factsAt(text, at, asked, holding);
      frontier = frontier.moves.get(facts * CODE_POINTS + code) ?? this.#move(automaton, frontier, code, facts);
    }
  }

  #known(automaton: Automaton): Map<string | number, Frontier> {
    const known = this.#frontiers.get(automaton) ?? new Map<string | number, Frontier>();
    this.#frontiers.set(automaton, known);
    return known;
  }

  #first(automaton: Automaton, facts: number): Frontier {
    const known = this.#known(automaton);
    const frontier = known.get(facts) ?? this.#spread(automaton, [], facts);
    known.set(facts, frontier);
    return frontier;
  }

  #move(automaton: Automaton, from: Frontier, code: number, facts: number): Frontier {
    const char = String.fromCodePoint(code);
    this.#budget.spend(from.reading.length * STEPS_PER_STATE);
    const reached = from.reading.filter((state) => state.accepts(char)).map((state) => state.next);
    const frontier = this.#spread(automaton, reached, facts);
    from.moves.set(facts * CODE_POINTS + code, frontier);
    return frontier;
  }

  /** Follows forks and guards from `pending`, and from the start, since a match may begin anywhere. */
  #spread(automaton: Automaton, pending: State[], facts: number): Frontier {
    const visited = new Set([automaton.start, ...pending]);
    const reading: Frontier["reading"] = [];
    let matched = false;
    let forks = 0;
    for (const state of visited) {
      if (state.kind === "char") reading.push(state);
      else if (state.kind === "match") matched = true;
      else if (state.kind === "fork") {
        forks += state.branches.length;
        for (const branch of state.branches) visited.add(branch);
      } else if (((facts & state.fact) !== 0) === state.wanted) visited.add(state.next);
    }
    this.#remember(STEPS_PER_NEW_MOVE + visited.size * STEPS_PER_STATE + forks);
    const known = this.#known(automaton);
    const key = `${matched}${reading.map((state) => state.id).sort((a, b) => a - b)}`;
    const frontier = known.get(key) ?? { reading, matched, moves: new Map() };
    known.set(key, frontier);
    return frontier;
  }

  /** Some patterns reach a new frontier at every character, so memory is bounded by starting afresh. */
  #remember(steps: number): void {
    this.#budget.spend(steps);
    this.#rememberedSteps += steps;
    if (this.#rememberedSteps <= MAX_REMEMBERED_STEPS) return;
    for (const known of this.#frontiers.values()) for (const frontier of known.values()) frontier.moves.clear();
    this.#frontiers.clear();
    this.#rememberedSteps = 0;
  }
}

function factsAt(text: string, at: number, asked: number, holding: Positions[]): number {
  let facts = (at === 0 ? AT_START : 0) | (at === text.length ? AT_END : 0);
  if (asked & AT_WORD_EDGE && WORD_CHAR.test(text.charAt(at - 1)) !== WORD_CHAR.test(text.charAt(at))) {
    facts |= AT_WORD_EDGE;
  }
  for (let index = 0; FIRST_LOOKAROUND << index <= asked; index++) {
    if ((holding[index]?.[at >> 3] ?? 0) & (1 << (at & 7))) facts |= FIRST_LOOKAROUND << index;
  }
  return facts & asked;
}
