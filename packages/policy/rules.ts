import type { Condition } from "#contracts/condition";
import type { CardPolicy, CardRule, Effect, WorkspacePolicy } from "#contracts/policy";
import { STRICTNESS } from "./effects.ts";
import { subjectsNeeded } from "./subjects.ts";
import { type Window, windowOf } from "./time.ts";

/** A rule of a card or of the workspace, in one form. Null stands for any. */
export interface Rule {
  field: string;
  effect: Effect;
  /** Of the rules that match, the highest wins. */
  rank: number;
  connection: string | null;
  kind: string | null;
  name: string | null;
  access: string | null;
  resource: string | null;
  subjects: string[];
  window: Window | null;
  condition: Condition;
}

const concrete = (value: string): string | null => (value === "*" ? null : value);

/** Each criterion is one decimal digit, the weightiest first. */
function rankOf({ target, principal, subject, effect }: CardRule): number {
  const criteria = [
    target.name === "*" ? 0 : 1,
    target.kind === "*" ? 0 : 1,
    Object.values(principal).filter((part) => part !== "*").length,
    subject === "*" ? 0 : subject.endsWith(":*") ? 1 : 2,
    STRICTNESS[effect],
  ];
  return criteria.reduce((rank, digit) => rank * 10 + digit);
}

export function cardRules(policy: CardPolicy): Rule[] {
  return policy.rules.map((rule, index) => ({
    field: `policy.rules.${index}`,
    effect: rule.effect,
    rank: rankOf(rule),
    connection: null,
    kind: concrete(rule.target.kind),
    name: concrete(rule.target.name),
    access: null,
    resource: null,
    subjects: subjectsNeeded(rule),
    window: windowOf(rule.condition.time_range),
    condition: rule.condition,
  }));
}

export function workspaceRules(policy: WorkspacePolicy): Rule[] {
  return policy.rules.map((rule, index) => ({
    field: `rules.${index}`,
    effect: rule.effect,
    rank: STRICTNESS[rule.effect],
    connection: concrete(rule.connection),
    kind: null,
    name: concrete(rule.tool),
    access: concrete(rule.access),
    resource: rule.resource,
    subjects: subjectsNeeded(rule),
    window: windowOf(rule.condition.time_range),
    condition: rule.condition,
  }));
}
