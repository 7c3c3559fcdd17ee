import { type AST, RegExpParser } from "@eslint-community/regexpp";
import { LRUCache } from "lru-cache";
import { Unsupported } from "../budget.ts";
import {
  MAX_LOOKAROUNDS_PER_PATTERN,
  MAX_PATTERN_CHARS,
  MAX_PATTERN_LEVELS,
  MAX_STATES_PER_PATTERN,
} from "../limits.ts";

export interface Pattern {
  tree: AST.Pattern;
  unicode: boolean;
  /** An upper bound on the size of its automaton. */
  states: number;
}

// Preparing a set such as \p{L} costs as much as many plain states.
const STATES_PER_PROPERTY = 500;
const CACHED_SOURCE_CHARS = 50_000;

/** Escapes, classes and repeats of Python, Go or Rust, which ECMAScript's older syntax would read as plain letters. */
const FOREIGN_SYNTAX = /\\[^bBcdDfnrsStuvwWx0-9]|\\[ux]\{|\[:\^?[a-z]+:\]|\{,\d+\}/;

const parser = new RegExpParser({ ecmaVersion: 2024 });
const parsed = new LRUCache<string, Pattern>({
  maxSize: CACHED_SOURCE_CHARS,
  sizeCalculation: (_pattern, source) => source.length + 20,
  memoMethod: parse,
});

/** Throws `Unsupported` unless the pattern can be matched in linear time. */
export function parsePattern(source: string): Pattern {
  return parsed.memo(source);
}

function parse(source: string): Pattern {
  if (source.length > MAX_PATTERN_CHARS) throw new Unsupported(`is longer than ${MAX_PATTERN_CHARS} characters`);
  // Generators escape punctuation freely, as in `\-` or `\:`, which Unicode mode forbids.
  const strict = source.replace(/\\([^A-Za-z0-9])/g, (_escape, char: string) => {
    return `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
  const unicodeTree = read(strict, true);
  const tree = unicodeTree ?? (FOREIGN_SYNTAX.test(strict) ? null : read(strict, false));
  if (!tree) throw new Unsupported("is not an ECMAScript regular expression, or uses inline flags");
  const states = measure(tree, 0, new Set()) + STATES_PER_PROPERTY * (strict.match(/\\p/gi)?.length ?? 0);
  if (!(states <= MAX_STATES_PER_PATTERN)) {
    throw new Unsupported(`repeats too much: it needs more than ${MAX_STATES_PER_PATTERN} states`);
  }
  return { tree, unicode: unicodeTree !== null, states };
}

function read(source: string, unicode: boolean): AST.Pattern | null {
  try {
    return parser.parsePattern(source, 0, source.length, { unicode });
  } catch {
    return null;
  }
}

function measure(node: AST.Pattern | AST.Element, depth: number, lookarounds: Set<AST.Node>): number {
  if (depth > MAX_PATTERN_LEVELS) throw new Unsupported(`is nested more than ${MAX_PATTERN_LEVELS} levels deep`);
  if (node.type === "Backreference") throw new Unsupported("has a backreference, which cannot run in linear time");
  if (node.type === "Quantifier") {
    const copies = node.max === Infinity ? node.min + 1 : Math.max(node.max, 1);
    return copies * (measure(node.element, depth + 1, lookarounds) + 1);
  }
  if (!("alternatives" in node)) return 1;
  if (node.type === "Assertion" && lookarounds.add(node).size > MAX_LOOKAROUNDS_PER_PATTERN) {
    throw new Unsupported(`has more than ${MAX_LOOKAROUNDS_PER_PATTERN} lookarounds`);
  }
  const elements = node.alternatives.flatMap((alternative) => alternative.elements);
  return elements.reduce((sum, element) => sum + measure(element, depth + 1, lookarounds), node.alternatives.length);
}
