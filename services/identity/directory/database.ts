import { type DrizzleD1Database, drizzle } from "drizzle-orm/d1";
import type { Env } from "../env.ts";

export type Directory = DrizzleD1Database;

export function openDirectory(env: Env): Directory {
  return drizzle(env.DIRECTORY, { casing: "snake_case" });
}
