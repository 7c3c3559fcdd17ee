import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Card } from "#contracts/card";
import { WorkspacePolicy } from "#contracts/policy";
import { loadCard, loadWorkspacePolicy } from "./load.ts";
import { writeCard, writePolicy } from "./write.ts";

test("a card is written with its defaults left out", () => {
  const text = `name: tracker
protocol: mcp
endpoint:
  transport: streamable_http
  url: https://tracker.example.com/mcp
  headers:
    X-Team: platform
teams: [support]
policy:
  default_effect: ask
  rules:
    - effect: allow
      target: {name: refund}
      condition:
        time_range:
          before: "18:00"
          weekdays: [0, 1]
        arguments:
          - {path: amount, op: in, value: [1, 2]}
          - {path: force, op: absent}
`;
  expect(writeCard(loadCard("card", text).card)).toBe(text);
});

const awkward = fc.constantFrom(
  "no",
  "null",
  "18:00",
  "1.10",
  "0o17",
  "<<",
  "a: b",
  "#",
  "- x",
  "“x”",
  "a,b]",
  "~",
  "public",
  "rules",
  "1e3",
);
const text = fc.oneof(
  awkward,
  fc.string({ unit: "binary", maxLength: 8 }),
  fc.constantFrom("", " a\n\n b\r\n", "\uFFFD", "\uFEFF", "\0"),
);
const scalar = fc.oneof(
  text,
  fc.double({ noNaN: true, noDefaultInfinity: true }).map((n) => n + 0),
  fc.boolean(),
  fc.constant(null),
);
const condition = fc.record({
  arguments: fc.array(fc.record({ path: fc.constant("a.0"), op: fc.constantFrom("eq", "ne"), value: scalar }), {
    maxLength: 3,
  }),
});
const key = fc.constantFrom(
  "no",
  "null",
  "1.10",
  "007",
  "public",
  "source",
  "teams",
  "target",
  "arguments",
  "constructor",
);
const dictionary = (keys, values) => fc.dictionary(keys, values, { maxKeys: 3, noNullPrototype: true });
const PARAMETERS = { seed: 7, numRuns: 300 };

test("any card loads back equal", async () => {
  const review = fc.record({
    digest: fc.constant(`v1:${"0".repeat(64)}`),
    access: fc.constantFrom("read", "write"),
    resource: fc.option(fc.record({ fields: fc.constant(["a"]), allowed: fc.option(fc.subarray(["a/*", "7"])) })),
    duplicate_windows: fc.record({ lost_seconds: fc.constantFrom(0, 900) }),
  });
  const literal = fc.record({ source: fc.constant("literal"), value: awkward.filter((value) => !value.includes("“")) });
  const cards = fc.record({
    name: key,
    protocol: fc.constantFrom("mcp", "sandbox"),
    endpoint: fc.oneof(
      fc.record({
        transport: fc.constant("sse"),
        url: fc.constant("https://example.com"),
        headers: dictionary(key, literal),
      }),
      fc.record({ command: awkward, args: fc.array(text, { maxLength: 3 }), cwd: fc.option(text) }),
    ),
    config: fc.record({ description: text, tools: fc.option(fc.array(awkward, { maxLength: 3 })) }),
    enabled: fc.boolean(),
    teams: fc.option(fc.array(key, { maxLength: 2 })),
    policy: fc.record({
      rules: fc.array(fc.record({ target: fc.record({ name: awkward }), condition }), { maxLength: 3 }),
    }),
    reviews: dictionary(fc.oneof(key, awkward), review),
  });
  const property = fc.property(cards, (written) => {
    const card = Card.parse(written);
    const loaded = loadCard("card", writeCard(card));
    expect(loaded.mistakes ?? loaded.card).toEqual(card);
  });
  await fc.assert(property, PARAMETERS);
});

test("any workspace policy loads back equal", async () => {
  const rule = fc.record({ tool: awkward, resource: fc.option(awkward), condition });
  const policies = fc.record({
    team_modes: dictionary(key, fc.constant("deny-all")),
    rules: fc.array(rule, { maxLength: 3 }),
  });
  const property = fc.property(policies, (written) => {
    const policy = WorkspacePolicy.parse(written);
    const loaded = loadWorkspacePolicy("policy", writePolicy(policy));
    expect(loaded.mistakes ?? loaded.policy).toEqual(policy);
  });
  await fc.assert(property, PARAMETERS);
});
