import { MAX_RULES_PER_POLICY } from "#contracts/limits";
import { CardPolicy, WorkspacePolicy } from "#contracts/policy";
import { parseExact } from "#json/parse";
import { compileCardPolicy, compileWorkspacePolicy, decide, type Facts } from "#policy/decide";

// Rounds are short, so that the median is of rounds that the operating system did not interrupt.
const ROUNDS = 501;
const DECISIONS_PER_ROUND = 10;
const ZONES = Intl.supportedValuesOf("timeZone");

const FACTS: Facts = {
  user: { id: "u1", email: "member@example.test" },
  role: "member",
  teams: ["support", "billing"],
  session: "s1",
  app: "a1",
  channel: "mcp",
  connection: "billing",
  target: { kind: "tool", name: "refund" },
  access: "write",
  now: Date.parse("2026-03-04T12:00:00Z"),
  resource: "accounts/emea/4711",
  arguments: parseExact('{"amount": 120.50, "currency": "EUR", "customer": {"email": "someone@example.com"}}'),
};

const target = { kind: "tool", name: "refund" };
const hours = { after: "08:00", before: "20:00", weekdays: [0, 1, 2, 3, 4] };
const inEuros = { path: "currency", op: "in", value: ["EUR", "USD"] };
const above = (n: number): object => ({ path: "amount", op: "gt", value: 1000 + n });

/** In each, no rule matches, and only its last test says so: every rule on the tool is worked through in full. */
const SHAPES: { label: string; layer: "card" | "workspace"; rule(n: number): object }[] = [
  {
    label: "spread over 100 tools",
    layer: "card",
    rule: (n) => ({ subject: `team:t${n}`, target: { name: n % 100 ? `tool_${n % 100}` : "refund" } }),
  },
  { label: "on one tool, by user", layer: "card", rule: (n) => ({ subject: `user:u${n}@example.test`, target }) },
  {
    label: "on one tool, with a team, a time and two argument tests",
    layer: "card",
    rule: (n) => ({
      subject: "team:support",
      target,
      condition: { time_range: hours, arguments: [inEuros, above(n)] },
    }),
  },
  {
    label: "on one tool, across every time zone",
    layer: "card",
    rule: (n) => ({
      target,
      condition: { time_range: { after: "00:00", timezone: ZONES[n % ZONES.length] }, arguments: [above(n)] },
    }),
  },
  {
    label: "on one tool, each with its own pattern",
    layer: "card",
    rule: (n) => ({
      target,
      condition: {
        arguments: [{ path: "customer.email", op: "matches", value: `^[a-z]+@(eu|us)${n}\\.example\\.com$` }],
      },
    }),
  },
  {
    label: "in the workspace, with a resource, a time and an argument test",
    layer: "workspace",
    rule: (n) => ({
      connection: "billing",
      access: "write",
      resource: "accounts/emea/*",
      condition: { time_range: hours, arguments: [above(n)] },
    }),
  },
];

/** The median time of one decision over a full policy. The clock moves on a millisecond with each. */
export function measureDecisions(): { label: string; microseconds: number }[] {
  return SHAPES.map(({ label, layer, rule }) => {
    const rules = Array.from({ length: MAX_RULES_PER_POLICY }, (_, n) => rule(n));
    const layers = {
      workspace: compileWorkspacePolicy(
        WorkspacePolicy.parse({ timezone: "Europe/Paris", rules: layer === "workspace" ? rules : [] }),
      ),
      card: compileCardPolicy(CardPolicy.parse({ default_effect: "allow", rules: layer === "card" ? rules : [] })),
    };
    let now = FACTS.now;
    const rounds = Array.from({ length: ROUNDS }, () => {
      const start = performance.now();
      for (let count = 0; count < DECISIONS_PER_ROUND; count++) {
        if (decide(layers, { ...FACTS, now: now++ }).effect !== "allow") throw new Error(`A rule matched: ${label}`);
      }
      return ((performance.now() - start) * 1000) / DECISIONS_PER_ROUND;
    });
    return { label: `1,000 rules ${label}`, microseconds: rounds.sort((a, b) => a - b)[ROUNDS >> 1] ?? Number.NaN };
  });
}
