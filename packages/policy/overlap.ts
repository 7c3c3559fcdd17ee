import type { ArgumentTest, Scalar } from "#contracts/condition";
import { type Check, compileTest, readArgument } from "./arguments.ts";
import { Patterns } from "./patterns.ts";
import { resourceMatches } from "./resource.ts";
import type { Rule } from "./rules.ts";
import { spansOf, type Window } from "./time.ts";

// How rules relate, judged from their text alone. Each answer is true only when it is certain.

const EXACT_FIELDS = ["name", "kind", "connection", "access"] as const;

/** Whether `wide` matches every call that `narrow` does. */
export function covers(wide: Rule, narrow: Rule): boolean {
  return (
    EXACT_FIELDS.every((field) => wide[field] === null || wide[field] === narrow[field]) &&
    (wide.resource === null || (narrow.resource !== null && resourceMatches(wide.resource, narrow.resource))) &&
    wide.subjects.every((subject) => narrow.subjects.some((other) => subjectCovers(subject, other))) &&
    windowCovers(wide.window, narrow.window) &&
    wide.condition.arguments.every((test) => narrow.condition.arguments.some((other) => implies(other, test)))
  );
}

/** Whether no call matches both. */
export function disjoint(a: Rule, b: Rule): boolean {
  return (
    EXACT_FIELDS.some((field) => a[field] !== null && b[field] !== null && a[field] !== b[field]) ||
    a.subjects.some((subject) => b.subjects.some((other) => subjectsConflict(subject, other))) ||
    windowsConflict(a.window, b.window) ||
    a.condition.arguments.some((test) => b.condition.arguments.some((other) => testsConflict(test, other)))
  );
}

function subjectCovers(wide: string, narrow: string): boolean {
  return wide === narrow || (wide.endsWith(":*") && narrow.startsWith(wide.slice(0, -1)));
}

/** A caller has one of each subject, except for several teams, and both an id and an email address. */
export function subjectsConflict(a: string, b: string): boolean {
  const type = a.slice(0, a.indexOf(":") + 1);
  if (!b.startsWith(type) || type === "team:" || (type === "user:" && a.includes("@") !== b.includes("@")))
    return false;
  return !subjectCovers(a, b) && !subjectCovers(b, a);
}

function windowCovers(wide: Window | null, narrow: Window | null): boolean {
  if (wide === null) return true;
  if (narrow === null || wide.clock !== narrow.clock || (narrow.days & ~wide.days) !== 0) return false;
  return spansOf(narrow).every(({ from, to }) => spansOf(wide).some((span) => span.from <= from && to <= span.to));
}

function windowsConflict(a: Window | null, b: Window | null): boolean {
  if (a === null || b === null || a.clock !== b.clock) return false;
  if ((a.days & b.days) === 0) return true;
  return spansOf(a).every(({ from, to }) => spansOf(b).every((span) => span.to < from || to < span.from));
}

/** The only values that pass, for a test that lists them. */
function listed(test: ArgumentTest): Scalar[] | null {
  return test.op === "in" ? test.value : test.op === "eq" ? [test.value] : null;
}

const checks = new WeakMap<ArgumentTest, Check>();

function passes(test: ArgumentTest, value: Scalar): boolean {
  const check = checks.get(test) ?? compileTest(test, new Patterns());
  checks.set(test, check);
  return check(readArgument(value, [])) === "yes";
}

const isFloor = ({ op }: ArgumentTest): boolean => op === "gt" || op === "gte";
const isCeiling = ({ op }: ArgumentTest): boolean => op === "lt" || op === "lte";

function implies(given: ArgumentTest, test: ArgumentTest): boolean {
  if (given.path !== test.path) return false;
  if (given.op === test.op && given.value === test.value) return true;
  const values = listed(given);
  if (values) return values.every((value) => passes(test, value));
  const isSameKind =
    (isFloor(given) && isFloor(test)) ||
    (isCeiling(given) && isCeiling(test)) ||
    (given.op === test.op && (given.op === "prefix" || given.op === "suffix"));
  return isSameKind && given.op !== "in" && passes(test, given.value);
}

export function testsConflict(a: ArgumentTest, b: ArgumentTest): boolean {
  return a.path === b.path && (excludes(a, b) || excludes(b, a));
}

function excludes(a: ArgumentTest, b: ArgumentTest): boolean {
  if (a.op === "absent") return b.op !== "absent";
  const values = listed(a);
  if (values) return !values.some((value) => passes(b, value));
  if (a.op === "in" || b.op === "in") return false;
  if (isFloor(a) && isCeiling(b)) return !passes(a, b.value) || !passes(b, a.value);
  return a.op === b.op && (a.op === "prefix" || a.op === "suffix") && !passes(a, b.value) && !passes(b, a.value);
}
