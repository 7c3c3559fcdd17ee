import type { Caller } from "#contracts/identity";
import type { Json } from "#json/value";
import type { Calls } from "../call.ts";
import type { Env } from "../env.ts";

/** One authenticated HTTP request to an MCP URL. */
export interface Exchange {
  env: Env;
  caller: Caller;
  /** The connection of a connection URL, or null on a personal URL. */
  scope: string | null;
  calls: Calls;
  argumentsById: Map<string, Json>;
}
