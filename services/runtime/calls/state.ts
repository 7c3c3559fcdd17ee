import type { Access } from "#contracts/review";
import type { Context } from "../context.ts";
import type { Subject } from "./examine.ts";

/** Where an execution stopped for input. The client carries it, sealed, so that none of it is stored. */
export interface Stopped {
  execution: string;
  access: Access;
  dispatch: number;
  /** The driver's own state for the next leg. */
  state: string | null;
  /** The question that an upstream is waiting on, when it holds its exchange open instead. */
  held: string | null;
}

function boundTo({ workspace, caller }: Context, { user, connection, kind, tool, argumentDigest }: Subject): string[] {
  return ["request state", workspace.id, caller.client, caller.session, user, connection, kind, tool, argumentDigest];
}

export function sealState(context: Context, call: Subject, stopped: Stopped): string {
  return context.keyring.encrypt(JSON.stringify(stopped), boundTo(context, call));
}

/** Null unless it was sealed for this caller and exactly this call. */
export function openState(context: Context, call: Subject, sealed: string): Stopped | null {
  try {
    return JSON.parse(context.keyring.decrypt(sealed, boundTo(context, call)));
  } catch {
    return null;
  }
}
