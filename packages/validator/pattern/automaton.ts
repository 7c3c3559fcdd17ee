import type { AST } from "@eslint-community/regexpp";
import type { Pattern } from "./parse.ts";

/** What holds at a position in the text, one bit each. The bits from `FIRST_LOOKAROUND` up are the lookarounds'. */
export const AT_START: number = 1;
export const AT_END: number = 2;
export const AT_WORD_EDGE: number = 4;
export const FIRST_LOOKAROUND: number = 8;

export type State = { id: number } & (
  | { kind: "char"; accepts(char: string): boolean; next: State }
  | { kind: "fork"; branches: State[] }
  | { kind: "guard"; fact: number; wanted: boolean; next: State }
  | { kind: "match" }
);

/** A Thompson automaton. A lookahead's runs backwards, so that one pass finds every position where it holds. */
export interface Automaton {
  start: State;
  backwards: boolean;
  /** The facts that its guards ask about. */
  facts: number;
}

export interface Program {
  main: Automaton;
  /** Inner ones first, so that each needs only the results of those before it. */
  lookarounds: Automaton[];
  unicode: boolean;
}

type Scope = Omit<Automaton, "start">;

export function buildProgram({ tree, unicode }: Pattern): Program {
  const lookarounds: Automaton[] = [];
  const factOf = new Map<AST.Node, number>();
  const sets = new Map<string, RegExp>();
  let id = 0;

  function automaton(alternatives: AST.Alternative[], backwards: boolean): Automaton {
    const scope = { backwards, facts: 0 };
    const start = choice(alternatives, { id: id++, kind: "match" }, scope);
    return { start, ...scope };
  }

  function choice(alternatives: AST.Alternative[], next: State, scope: Scope): State {
    const branches = alternatives.map(({ elements }) =>
      (scope.backwards ? elements : elements.toReversed()).reduce((rest, each) => element(each, rest, scope), next),
    );
    return { id: id++, kind: "fork", branches };
  }

  function element(node: AST.Element, next: State, scope: Scope): State {
    if (node.type === "Group" || node.type === "CapturingGroup") return choice(node.alternatives, next, scope);
    if (node.type === "Quantifier") return repetition(node, next, scope);
    if (node.type === "Assertion") {
      const fact = factFor(node);
      scope.facts |= fact;
      return { id: id++, kind: "guard", fact, wanted: !("negate" in node && node.negate), next };
    }
    if (node.type === "Character") {
      return { id: id++, kind: "char", accepts: (char) => char.codePointAt(0) === node.value, next };
    }
    // The engine's own reading of one set against one character is exact, and has nothing to backtrack over.
    const set = sets.get(node.raw) ?? new RegExp(node.raw, unicode ? "u" : "");
    sets.set(node.raw, set);
    return { id: id++, kind: "char", accepts: (char) => set.test(char), next };
  }

  function repetition({ element: body, min, max }: AST.Quantifier, next: State, scope: Scope): State {
    let state = next;
    if (max === Infinity) {
      const branches = [next];
      state = { id: id++, kind: "fork", branches };
      branches.push(element(body, state, scope));
    } else {
      for (let copy = min; copy < max; copy++) {
        state = { id: id++, kind: "fork", branches: [next, element(body, state, scope)] };
      }
    }
    for (let copy = 0; copy < min; copy++) state = element(body, state, scope);
    return state;
  }

  function factFor(node: AST.Assertion): number {
    if (!("alternatives" in node)) return { start: AT_START, end: AT_END, word: AT_WORD_EDGE }[node.kind];
    const known = factOf.get(node);
    if (known) return known;
    const inner = automaton(node.alternatives, node.kind === "lookahead");
    const fact = FIRST_LOOKAROUND << (lookarounds.push(inner) - 1);
    factOf.set(node, fact);
    return fact;
  }

  return { main: automaton(tree.alternatives, false), lookarounds, unicode };
}
