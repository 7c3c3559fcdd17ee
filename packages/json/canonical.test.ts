import * as fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalJson } from "./canonical.ts";
import { parseExact } from "./parse.ts";

const SEEDED = { seed: 20261225, numRuns: 500 };

// A model of a value: a number is its digits, and an object is its pairs, so that nothing is rounded or reordered.
const number = fc.constantFrom("1", "1.0", "1e0", "-0", "0", "9007199254740992", "9007199254740993", "1e400");
// No key ends in a backslash: after one, Node 24 (unlike workerd) misreads an escaped key of the same length.
const string = fc.constantFrom(
  "",
  "1",
  "10",
  "9",
  "é",
  "e\u0301",
  '","',
  "\\.",
  "\ud800",
  "😀",
  "__proto__",
  "rawJSON",
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.record({ literal: fc.oneof(number, fc.constantFrom("null", "true")) }),
    fc.record({ string }),
    fc.record({ items: fc.array(tie("value"), { maxLength: 3 }) }),
    fc.record({ pairs: fc.uniqueArray(fc.tuple(string, tie("value")), { selector: ([key]) => key, maxLength: 4 }) }),
  ),
}));

/** `plain` is the canonical spelling. The other has spaces, escapes every character and turns the keys round. */
function spell(model, plain: boolean): string {
  const escaped = (text) =>
    `"${text.replace(/[\s\S]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`)}"`;
  const quote = plain ? JSON.stringify : escaped;
  const comma = plain ? "," : " ,\r\n\t";
  if (model.literal) return model.literal;
  if (model.items) return `[${model.items.map((item) => spell(item, plain)).join(comma)}]`;
  if (!model.pairs) return quote(model.string);
  const pairs = model.pairs.toSorted(([a], [b]) => (a < b === plain ? -1 : 1));
  return `{${pairs.map(([key, item]) => `${quote(key)}:${spell(item, plain)}`).join(comma)}}`;
}

test("every spelling of a value has the one canonical form, which keeps each digit and is its own", async () => {
  const property = fc.property(value, (model) => {
    const canonical = spell(model, true);
    expect(canonicalJson(parseExact(spell(model, false)))).toBe(canonical);
    expect(canonicalJson(parseExact(canonical))).toBe(canonical);
  });
  await fc.assert(property, SEEDED);
});

test("damaged text is accepted exactly when JSON.parse accepts it, and means the same", async () => {
  const piece = fc.constantFrom("", '"', "\\", ",", "0", ".", "-", "e", "[", "}", "\u00a0", "\n");
  const property = fc.property(value, fc.nat(), fc.nat(2), piece, (model, at, cut, added) => {
    const whole = spell(model, true).split("");
    const text = whole.toSpliced(at % whole.length, cut, added).join("");
    const read = (parse) => {
      try {
        return parse();
      } catch (error) {
        return error.name;
      }
    };
    expect(read(() => JSON.parse(canonicalJson(parseExact(text))))).toEqual(read(() => JSON.parse(text)));
  });
  await fc.assert(property, SEEDED);
});
