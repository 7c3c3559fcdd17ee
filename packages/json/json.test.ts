import * as fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalJson } from "./canonical.ts";
import { compareNumbers } from "./decimal.ts";
import { NestingError, parseExact } from "./parse.ts";
import { isJsonObject, member, textsOf } from "./value.ts";

const SEEDED = { seed: 20261225, numRuns: 300 };

test.each(["9007199254740993", "0.10000000000000000001", "1.0", "-0", "1E2", "1e400", "1e-400", "12"])(
  "%s keeps every digit, wherever it stands",
  (number) => {
    for (const text of [number, `[1,${number}]`, `{"a\\\\":${number}}`, `{"a\\"":"[","b":${number}}`]) {
      expect(JSON.stringify(parseExact(text))).toBe(text);
      expect(canonicalJson(parseExact(text))).toBe(text);
    }
  },
);

test("64 levels parse and 65 do not, and brackets in a string do not count", () => {
  const nested = (levels) => "[".repeat(levels) + "]".repeat(levels);
  expect(JSON.stringify(parseExact(nested(64)))).toBe(nested(64));
  expect(() => parseExact(nested(65))).toThrow(NestingError);
  expect(() => parseExact('{"a":'.repeat(100_000))).toThrow(NestingError);
  expect(parseExact(`"\\"${nested(65)}"`)).toBe(`"${nested(65)}`);
});

test.each(["", "-", "01", "[1,]", '"open', "1 2", "NaN"])("%j is a syntax error", (text) => {
  expect(() => parseExact(text)).toThrow(SyntaxError);
});

test("of a repeated key only the last is kept, with its own digits", () => {
  expect(JSON.stringify(parseExact('{"a":1.0,"\\u0061":1.00}'))).toBe('{"a":1.00}');
  expect(JSON.stringify(parseExact('{"a":9007199254740993,"a":9007199254740992}'))).toBe('{"a":9007199254740992}');
});

test("keys that mean something to JavaScript are only keys", () => {
  const text = '{"__proto__":{"a":1.0},"b":{"rawJSON":"1"},"toJSON":1}';
  const value = parseExact(text);
  expect(canonicalJson(value)).toBe(text);
  expect([member(value, "a"), member(value, "constructor")]).toEqual([undefined, undefined]);
  expect(isJsonObject(value.b)).toBe(true);
  expect([...textsOf(value)]).toEqual(["__proto__", "a", "b", "rawJSON", "1", "toJSON"]);
});

test("the canonical form ignores key order, spacing and escapes, and loses nothing", async () => {
  expect(canonicalJson(parseExact('{ "b": [2, 1], "9": "\\u00e9", "10": {"y":0,"x":"\\ud800"} }'))).toBe(
    '{"10":{"x":"\\ud800","y":0},"9":"é","b":[2,1]}',
  );
  await fc.assert(
    fc.property(fc.json(), (text) => {
      expect(JSON.parse(canonicalJson(parseExact(text)))).toEqual(JSON.parse(text));
    }),
    SEEDED,
  );
});

test("numbers compare as exact arithmetic does", async () => {
  const digits = fc.oneof(fc.bigInt(-20n, 20n), fc.bigInt(2n ** 53n, 2n ** 53n + 3n), fc.bigInt());
  const number = fc.tuple(digits, fc.integer({ min: -2, max: 2 }), fc.constantFrom("", ".0"));
  const parsed = ([whole, power, fraction]) => parseExact(`${whole}${fraction}${power ? `e${power}` : ""}`);
  const scaled = ([whole, power]) => whole * 10n ** BigInt(power + 2);
  await fc.assert(
    fc.property(
      number,
      number,
      (a, b) => compareNumbers(parsed(a), parsed(b)) === Math.sign(Number(scaled(a) - scaled(b))),
    ),
    SEEDED,
  );
  expect(compareNumbers(parseExact("-0"), 0)).toBe(0);
  expect(compareNumbers(parseExact("0.050e1"), 0.5)).toBe(0);
});
