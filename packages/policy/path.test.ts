import { expect, test } from "vitest";
import { z } from "zod";
import { parseExact } from "#json/parse";
import { pathInSchema, valueAt } from "./path.ts";

test.each([
  ["items.1.sku", "b"],
  ["none", null],
  ["items.2.sku", undefined],
  ["items.length", undefined],
  ["items.01", undefined],
  ["price.rawJSON", undefined],
  ["toString", undefined],
])("the value at %s is %s", (path, expected) => {
  const args = parseExact('{"items": [{"sku": "a"}, {"sku": "b"}], "price": 1.50, "none": null}');
  expect(valueAt(args, path)).toBe(expected);
});

const Tree = z.object({
  label: z.string(),
  get children() {
    return z.array(Tree);
  },
});
const Input = z.looseObject({
  to: z.object({ email: z.string() }).nullable(),
  pair: z.tuple([z.string(), z.object({ n: z.number() })]),
  labels: z.record(z.string(), z.string()),
  extra: z.unknown(),
  tree: Tree,
});

test.each(["draft-7", "draft-2020-12"])("paths are found in a %s schema", (target) => {
  const schema = z.toJSONSchema(Input, { target });
  const present = ["to", "to.email", "pair.1.n", "labels.any", "extra.a.b", "tree.children.0.children.3.label"];
  const missing = [
    "too",
    "to.name",
    "to.email.domain",
    "pair.0.n",
    "labels.any.more",
    "tree.children.label",
    "constructor",
  ];
  expect([...present, ...missing].filter((path) => pathInSchema(schema, path))).toEqual(present);
});

test("a schema that only refers to itself holds no path, and a bare object holds any", () => {
  expect(pathInSchema({ allOf: [{ $ref: "#" }] }, "a")).toBe(false);
  expect(pathInSchema({ type: "object" }, "a.b")).toBe(true);
});
