import { randomBytes } from "node:crypto";

/** Execution ids sort by time, so the primary key also finds the executions of a period. */
export function firstExecutionIdAt(time: number): string {
  return `exe_${Math.max(0, time).toString(16).padStart(12, "0")}`;
}

export function newExecutionId(now: number): string {
  return firstExecutionIdAt(now) + randomBytes(10).toString("hex");
}
