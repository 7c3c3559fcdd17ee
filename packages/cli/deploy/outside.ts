import { lookup } from "node:dns/promises";
import { setTimeout } from "node:timers/promises";
import { wranglerProgram } from "../launcher/run-node.ts";
import { type OperatorApi, operatorApi } from "../operating/access.ts";
import { note } from "../output.ts";

/** All that a deployment reaches beyond its own folder. */
export interface Outside {
  /** The path of the Node program to run as wrangler. */
  wrangler: string;
  resolves(hostname: string): Promise<boolean>;
  operator(access: { url: string; token: string }): OperatorApi;
  pause(ms: number): Promise<void>;
  say(line: string): void;
}

export function cloudflare(): Outside {
  return {
    wrangler: wranglerProgram(),
    resolves: (hostname) => lookup(hostname).then(Boolean, () => false),
    operator: operatorApi,
    pause: setTimeout,
    say: note,
  };
}
