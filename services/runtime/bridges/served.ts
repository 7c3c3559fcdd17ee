import { bridgeOf } from "#bridging/card";
import type { ConnectionRow } from "#store/rows";
import type { State } from "../ledger/state.ts";

export function servedBy(state: State, bridge: string): ConnectionRow[] {
  return [...state.connections.values()].filter(({ card }) => bridgeOf(card) === bridge);
}
