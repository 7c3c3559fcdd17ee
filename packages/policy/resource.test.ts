import { expect, test } from "vitest";
import { parseExact } from "#json/parse";
import { resourceAllowed, resourceOf } from "./resource.ts";

test.each([
  [["a"], '{"a": "docs/50%.md"}', "docs/50%.md"],
  [["a", "b.0"], '{"a": "acme", "b": [9007199254740993]}', "acme/9007199254740993"],
  [["a", "b"], '{"a": "acme/api", "b": "x"}', "acme%2Fapi/x"],
  [["a", "b"], '{"a": "acme%2Fapi", "b": "x"}', "acme%252Fapi/x"],
  [["a"], '{"a": "notes..md/...hidden"}', "notes..md/...hidden"],
  [["a", "b"], '{"a": "acme"}', null],
  [["constructor"], "{}", null],
])("%j of %s is %s", (fields, args, expected) => {
  expect(resourceOf({ fields }, parseExact(args))).toBe(expected);
});

test.each(['""', "null", "true", '["x"]', "7.0", '".."', '"a/../b"', '"a/.."', '"a\\\\..\\\\b"', '"a/%2E%2e%2Fb"'])(
  "the value %s makes no resource",
  (value) => {
    expect(resourceOf({ fields: ["a"] }, parseExact(`{"a": ${value}}`))).toBeNull();
  },
);

test.each([
  [["acme/*"], "acme/api/src", true],
  [["acme/*"], "acme", false],
  [["acme/*"], "acme-evil/api", false],
  [["acme/*"], "acme%2Fapi/x", false],
  [["x", "acme/api"], "acme/api", true],
  [["acme/api"], "acme/api/src", false],
  [[], "acme", false],
  [null, "anything", true],
  [null, null, false],
])("%j allows %s: %s", (allowed, resource, expected) => {
  expect(resourceAllowed({ allowed }, resource)).toBe(expected);
});
