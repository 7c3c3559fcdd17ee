import type { ArgumentTest, TimeRange } from "#contracts/condition";
import type { Effect } from "#contracts/policy";
import { OPERATORS } from "#contracts/rule-words";
import type { Rule } from "./rules.ts";
import { describeDays } from "./time.ts";

const MAX_DESCRIBED_VALUE_CHARS = 80;

export const VERBS: Readonly<Record<Effect, string>> = { allow: "allows", ask: "asks for approval of", deny: "denies" };

function describeTest({ path, op, value }: ArgumentTest): string {
  if (op === "absent") return `${path} ${OPERATORS[op]}`;
  const text = JSON.stringify(value);
  const shown = text.length > MAX_DESCRIBED_VALUE_CHARS ? `${text.slice(0, MAX_DESCRIBED_VALUE_CHARS)}…` : text;
  return `${path} ${OPERATORS[op]} ${shown.toWellFormed()}`;
}

function describeTime({ after, before, weekdays, timezone }: TimeRange): string {
  const parts = [after && `from ${after}`, before && `until ${before}`, weekdays && `on ${describeDays(weekdays)}`];
  return [...parts, timezone && `(${timezone})`].filter(Boolean).join(" ");
}

/** What a rule does, such as "denies calls to refund by team:support when amount is above 100". */
export function describeRule(rule: Rule): string {
  const tests = rule.condition.arguments;
  const parts = [
    VERBS[rule.effect],
    rule.access ? `${rule.access}s` : "calls",
    rule.name ? `to ${rule.name}` : rule.kind && `to any ${rule.kind}`,
    rule.connection && `through ${rule.connection}`,
    rule.resource && `on ${rule.resource}`,
    rule.subjects.length > 0 && `by ${rule.subjects.join(" with ")}`,
    rule.window && describeTime(rule.condition.time_range),
    tests.length > 0 && `when ${tests.map(describeTest).join(" and ")}`,
  ];
  return parts.filter(Boolean).join(" ");
}
