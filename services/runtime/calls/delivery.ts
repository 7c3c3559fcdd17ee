import { LRUCache } from "lru-cache";
import type { RuntimeInput } from "#contracts/runtime";
import { sha256Hex } from "#sealing/hash";
import type { Context } from "../context.ts";
import { windowsOf } from "./close.ts";

/** A cancellation can overtake the decision on its call. */
const DECISION_MS = 60_000;

/** When each request was cancelled. A 2025-era client that gives up says so, and leaves its stream open. */
const cancelled = new LRUCache<string, number>({ max: 10_000 });

/** The calls in flight. Clients that share a token and have no session may give several the same id. */
const running = new Map<string, Set<() => void>>();

const keyOf = ({ caller }: Context, request: string) =>
  sha256Hex(JSON.stringify([caller.workspace.id, caller.session, request]));

export function markCancelled(context: Context, { request }: RuntimeInput<"agent.cancelled">): null {
  cancelled.set(keyOf(context, request), context.now());
  for (const cancel of running.get(keyOf(context, request)) ?? []) cancel();
  return null;
}

/** Has `cancel` called if the client gives up on the request. Returns the way to stop listening. */
export function onCancelled(context: Context, request: string | null | undefined, cancel: () => void): () => void {
  if (!request) return () => {};
  const key = keyOf(context, request);
  const listeners = running.get(key) ?? new Set();
  running.set(key, listeners.add(cancel));
  return () => {
    if (listeners.delete(cancel) && listeners.size === 0) running.delete(key);
  };
}

/** Shortens a completed write's duplicate window, now that its caller has the result. */
export function markDelivered(context: Context, input: RuntimeInput<"agent.delivered">): Promise<null> {
  const cancelledAt = input.request === null ? undefined : cancelled.get(keyOf(context, input.request));
  return context.ledger.commitInPassing((tx) => {
    const execution = tx.state.executions.get(input.execution);
    if (execution?.user !== context.caller.user || execution.status !== "completed") return null;
    if (cancelledAt !== undefined && cancelledAt > execution.createdAt - DECISION_MS) return null;
    tx.put("executions", { ...execution, holdUntil: tx.now + windowsOf(tx.state, execution).delivered_seconds * 1000 });
    return null;
  });
}
