import { type Json, textsOf } from "#json/value";
import { CLOSING_MARKS, PATTERNS, PLACEHOLDER } from "./formats.ts";

export const SECRET_FORMATS: readonly string[] = Object.keys(PATTERNS);

const SHORTEST_SECRET_CHARS = 20;

// A token starts a word, or follows an escape that ends in a letter or digit: JSON's, a URL's or a terminal's.
const START = String.raw`(?<=^|[^A-Za-z0-9]|\\[bfnrt]|\\u[0-9A-Fa-f]{4}|%(?:25)?[0-9A-Fa-f]{2}|\[[0-9;]{0,12}m)`;

const FORMATS = Object.entries(PATTERNS).map(([name, { source, flags }]) => ({
  name,
  pattern: new RegExp(source, `g${flags}`),
}));
const AT_START = new RegExp(START, "y");

// Nearly all text is clean, and one pass for all formats is quicker than one for each.
const ANY_FORMAT = new RegExp(FORMATS.map(({ pattern }) => pattern.source).join("|"), "s");

function mayHoldSecret(text: string): boolean {
  return text.length >= SHORTEST_SECRET_CHARS && ANY_FORMAT.test(text);
}

function nextSecret(text: string, pattern: RegExp, from: number): { start: number; end: number } | null {
  pattern.lastIndex = from;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    AT_START.lastIndex = match.index;
    const standsAlone = match[0].startsWith("-") || AT_START.test(text);
    if (standsAlone && !PLACEHOLDER.test(match[0])) return { start: match.index, end: pattern.lastIndex };
  }
  return null;
}

/** The name of a secret format that occurs in the text, other than `exempt`. */
export function findSecret(text: string, exempt: string | null = null): string | null {
  if (!mayHoldSecret(text)) return null;
  return FORMATS.find(({ name, pattern }) => name !== exempt && nextSecret(text, pattern, 0))?.name ?? null;
}

/** As `findSecret`, over every key and string of a value. */
export function findSecretIn(value: Json, exempt: string | null = null): string | null {
  for (const text of textsOf(value)) {
    const format = findSecret(text, exempt);
    if (format) return format;
  }
  return null;
}

/** The text with `[secret: FORMAT]` in place of each secret. */
export function maskSecrets(text: string): string {
  if (!mayHoldSecret(text)) return text;
  return FORMATS.reduce((masked, { name, pattern }) => maskFormat(masked, name, pattern), text);
}

function maskFormat(text: string, name: string, pattern: RegExp): string {
  let masked = "";
  let at = 0;
  for (let secret = nextSecret(text, pattern, 0); secret; secret = nextSecret(text, pattern, at)) {
    masked += `${text.slice(at, secret.start)}[secret: ${name}]`;
    at = secret.end;
    const closing = CLOSING_MARKS[name];
    if (closing) {
      closing.lastIndex = at;
      at = closing.test(text) ? closing.lastIndex : text.length;
    }
  }
  return masked + text.slice(at);
}
