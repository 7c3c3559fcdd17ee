import { expect, test } from "vitest";
import { formOf } from "./arguments.ts";

const form = formOf({
  type: "object",
  required: ["a.b"],
  $defs: { Size: { enum: ["small", 2] } },
  properties: {
    "a.b": { type: "string" },
    id: { anyOf: [{ type: "integer" }, { type: "null" }] },
    size: { $ref: "#/$defs/Size" },
    urgent: { type: "boolean" },
    tags: { type: "array" },
  },
});

test("typed text stays text, a number keeps every digit, and an empty field is left out", () => {
  const args = form.argumentsOf({
    field0: "007",
    field1: "9007199254740993",
    field2: "2",
    field3: "false",
    field4: "",
  });
  expect(JSON.stringify(args)).toBe('{"a.b":"007","id":9007199254740993,"size":2,"urgent":false}');
  expect(JSON.stringify(form.argumentsOf(form.textsOf(args)))).toBe(JSON.stringify(args));
});

test("a field that cannot be read is named", () => {
  expect(() => form.argumentsOf({ field1: "1,200" })).toThrow("id must be a number");
  expect(() => form.argumentsOf({ field4: "a, b" })).toThrow("tags must be valid JSON");
});
