import { Refused } from "#contracts/reasons";
import type { ConnectionRow } from "#store/rows";
import type { State } from "../ledger/state.ts";

export function findConnection(state: State, name: string): ConnectionRow | Refused {
  return state.connections.get(name) ?? new Refused("not_found", `There is no connection named ${name}.`);
}
