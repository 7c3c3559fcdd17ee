import Ajv07 from "ajv";
import Ajv2020 from "ajv/dist/2020.js";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { compileSchema } from "./compile.ts";

const SEED = Number(process.env.SEED ?? 20261225);
const RUNS = Number(process.env.RUNS ?? 600);

// Few keys and few values, so that schemas and values meet often.
const key = fc.constantFrom("a", "b", "c");
const keys = fc.uniqueArray(key, { maxLength: 2 });
const number = fc.constantFrom(-1, 0, 0.5, 1, 2, 3, 4.5);
const count = fc.nat(3);
const scalar = fc.oneof(fc.constantFrom(null, true, false, "", "a", "ab", "1", "😀", "bca"), number);
const containerOf = (item) => fc.oneof(fc.array(item, { maxLength: 3 }), fc.dictionary(key, item, { maxKeys: 3 }));
const value = fc.oneof(scalar, containerOf(fc.oneof(scalar, scalar, containerOf(scalar)))).map(plain);
const pattern = fc.constantFrom("^a", "b$", "^.$", "[bc]");
const typeName = fc.constantFrom("null", "boolean", "string", "number", "integer", "array", "object");

function plain(json) {
  return JSON.parse(JSON.stringify(json));
}

const one = (names, argument) => names.split(" ").map((name) => argument.map((each) => ({ [name]: each })));

function schemaOf(draft, levels, refs) {
  const keywords = [
    ...one("type", fc.oneof(typeName, fc.uniqueArray(typeName, { minLength: 1, maxLength: 3 }))),
    ...one("const", value),
    ...one("enum", fc.array(value, { minLength: 1, maxLength: 4 })),
    ...one("minimum maximum exclusiveMinimum exclusiveMaximum", number),
    ...one("multipleOf", fc.constantFrom(0.5, 1.5, 2)),
    ...one("minLength maxLength minItems maxItems minProperties maxProperties", count),
    ...one("pattern", pattern),
    ...one("uniqueItems", fc.boolean()),
    ...one("required", keys),
    ...(refs ? one("$ref", fc.constant("#/definitions/shared")) : []),
  ];
  if (levels > 0) {
    const inner = schemaOf(draft, levels - 1, refs);
    const list = fc.array(inner, { minLength: 1, maxLength: 3 });
    const byKey = fc.dictionary(key, inner, { maxKeys: 2 });
    keywords.push(
      ...one("not items additionalProperties propertyNames", inner),
      ...one("allOf anyOf oneOf", list),
      ...one("properties", byKey),
      ...one("patternProperties", fc.dictionary(pattern, inner, { maxKeys: 2 })),
      fc.dictionary(fc.constantFrom("if", "then", "else"), inner, { minKeys: 2 }),
      ...(draft === "draft-07"
        ? [
            fc.record({ items: list, additionalItems: inner }),
            ...one("dependencies", fc.dictionary(key, fc.oneof(keys, inner))),
          ]
        : [
            fc.record({ contains: inner, minContains: count, maxContains: count }),
            ...one("prefixItems", list),
            ...one("dependentSchemas", byKey),
            ...one("dependentRequired", fc.dictionary(key, keys)),
          ]),
    );
  }
  const object = fc
    .array(fc.oneof(...keywords), { minLength: 1, maxLength: 3 })
    .map((parts) => Object.assign({}, ...parts));
  return fc.oneof({ arbitrary: object, weight: 8 }, fc.boolean());
}

test.each([
  ["draft-07", Ajv07],
  ["2020-12", Ajv2020],
])("random %s schemas give Ajv's answers", async (draft, Ajv) => {
  const ajv = new Ajv({ strict: false, validateSchema: false, allErrors: true });
  // Ajv's tracking of evaluated members crashes on some of these, so compile.test.ts covers `unevaluated…`.
  ajv.opts.unevaluated = false;
  const answers = { true: 0, false: 0 };
  const documents = fc
    .tuple(schemaOf(draft, 3, true), schemaOf(draft, 1, false))
    .map(([root, shared]) => plain({ allOf: [root], definitions: { shared } }));
  await fc.assert(
    fc.property(documents, fc.array(value, { minLength: 20, maxLength: 20 }), (schema, values) => {
      const [theirs, ours] = [ajv.compile(schema), compileSchema(schema)];
      for (const each of values) {
        answers[theirs(each)]++;
        expect(ours.validate(each) === null, JSON.stringify(each)).toBe(theirs(each));
      }
    }),
    { seed: SEED, numRuns: RUNS },
  );
  expect(Math.min(answers.true, answers.false)).toBeGreaterThan(RUNS * 4);
});

function patternOf(levels) {
  const atom = fc.constantFrom(
    ...String.raw`a b a b - . 😀 \d \w \W \s \n \. [ab] [^a] [a-c😀] [^] \p{L} \u0061`.split(" "),
  );
  const repeat = fc.constantFrom("", "", "", "*", "+", "?", "*?", "{2}", "{0,2}", "{1,}", "{0}");
  const parts = [fc.tuple(atom, repeat), fc.tuple(atom, repeat), fc.tuple(fc.constantFrom("^", "$", "\\b", "\\B"))];
  if (levels > 0) {
    const [inner, close] = [patternOf(levels - 1), fc.constant(")")];
    parts.push(fc.tuple(fc.constantFrom("(", "(?:"), inner, close, repeat));
    parts.push(fc.tuple(fc.constantFrom("(?=", "(?!", "(?<=", "(?<!"), inner, close));
  }
  const sequence = fc.array(fc.oneof(...parts), { minLength: 1, maxLength: 3 }).map((each) => each.flat().join(""));
  return fc.array(sequence, { minLength: 1, maxLength: 2 }).map((each) => each.join("|"));
}

test("random patterns give RegExp's answers", async () => {
  const text = fc.string({ unit: fc.constantFrom(..."aaabb1 -.\né😀", "\ud83d"), maxLength: 7 });
  const answers = { true: 0, false: 0 };
  await fc.assert(
    fc.property(patternOf(2), fc.boolean(), fc.array(text, { minLength: 10 }), (body, whole, texts) => {
      const source = whole ? `^(?:${body})$` : body;
      // Left to find its own start, V8 also tries the middle of a surrogate pair, which the standard does not.
      const theirs = new RegExp(`^[^]*?(?:${source})`, "u");
      const ours = compileSchema({ pattern: source });
      for (const each of texts) {
        answers[theirs.test(each)]++;
        expect(ours.validate(each) === null, JSON.stringify(each)).toBe(theirs.test(each));
      }
    }),
    { seed: SEED, numRuns: RUNS * 3 },
  );
  expect(Math.min(answers.true, answers.false)).toBeGreaterThan(RUNS * 6);
});
