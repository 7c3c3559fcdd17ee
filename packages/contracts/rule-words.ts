import type { ArgumentTest } from "./condition.ts";

// The dashboard shows these too, so this file loads nothing.

export const OPERATORS: Record<ArgumentTest["op"], string> = {
  eq: "is",
  ne: "is not",
  in: "is one of",
  lt: "is below",
  lte: "is at most",
  gt: "is above",
  gte: "is at least",
  prefix: "starts with",
  suffix: "ends with",
  matches: "matches",
  absent: "is absent",
};

export const WEEKDAYS: string[] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
