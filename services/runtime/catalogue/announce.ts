import type { ListDigests } from "#contracts/agent";
import { Refused } from "#contracts/reasons";
import { sha256Hex } from "#sealing/hash";
import type { TableName, ToolRow } from "#store/rows";
import type { Handlers, MemberContext, Services } from "../context.ts";
import { isSame } from "../same.ts";
import { listsOf } from "./visible.ts";

export const MAX_WAITERS_PER_WORKSPACE: number = 5000;
const MAX_WATCH_MS = 5 * 60_000;
const LISTS_REST_ON: TableName[] = ["workspaces", "members", "connections", "tools"];

const waiters = new WeakMap<Services["ledger"], Map<() => void, TableName[]>>();

/** Wakes whatever waits on the tables of a committed batch. */
export function announceChanges({ ledger }: Services, tables: Set<TableName>): void {
  for (const [wake, wanted] of waiters.get(ledger) ?? []) if (wanted.some((table) => tables.has(table))) wake();
}

/** Resolves once one of the tables has changed, or at the time given. */
export function nextChange({ ledger, now }: Services, tables: TableName[], until: number): Promise<void> {
  const waiting = waiters.get(ledger) ?? new Map();
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      waiting.delete(wake);
      resolve();
    };
    const timer = setTimeout(wake, until - now());
    waiters.set(ledger, waiting.set(wake, tables));
  });
}

const hashed = new WeakMap<readonly ToolRow[], string>();

/** One change wakes every listener, so a list that they share is hashed once. */
function digestOf(list: readonly ToolRow[] | undefined): string {
  if (!list) return "";
  const digest =
    hashed.get(list) ?? sha256Hex(JSON.stringify(list.map(({ alias, review }) => [alias, review?.version])));
  hashed.set(list, digest);
  return digest;
}

function digestsOf(context: MemberContext, scope: string | null): ListDigests {
  const { tool, resource, template, prompt } = listsOf(context, scope);
  return {
    tools: sha256Hex(JSON.stringify([scope ?? context.member.listOnly, digestOf(tool)])),
    resources: digestOf(resource) + digestOf(template),
    prompts: digestOf(prompt),
  };
}

/** A caller hears only of changes to their own lists, and so learns nothing of what is hidden from them. */
export const watch: Handlers<"agent.watch">["agent.watch"] = async (context, { scope, seen }) => {
  if ((waiters.get(context.ledger)?.size ?? 0) >= MAX_WAITERS_PER_WORKSPACE) {
    return new Refused("overloaded", undefined, { retryAfterSeconds: 60 });
  }
  const until = context.now() + MAX_WATCH_MS;
  for (;;) {
    const state = await context.ledger.read();
    const member = state.members.get(context.caller.user);
    if (!member?.active) return new Refused("not_a_member");
    const digests = digestsOf({ ...context, state, member }, scope);
    if (!seen || !isSame(digests, seen) || context.now() >= until) return digests;
    await nextChange(context, LISTS_REST_ON, until);
  }
};
