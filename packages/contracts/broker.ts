import type { DriverReply, Listing } from "#drivers/driver";
import { sha256Hex } from "#sealing/hash";
import type { CustodyService } from "./custody.ts";
import type { WorkspaceRef } from "./identity.ts";
import type { Refusal } from "./reasons.ts";
import type { Access } from "./review.ts";

/** What the runtime asks of the broker. Each body is the JSON text that its envelope binds. */
export interface BrokerService extends CustodyService {
  dispatch(envelope: string, body: string): Promise<DispatchReply>;
  discover(envelope: string, body: string): Promise<Listing>;
}

export interface DispatchRequest {
  workspace: WorkspaceRef;
  execution: string;
  dispatch: number;
  access: Access;
  session: string;
  channel: string;
  /** Random and never stored, so that the stored intent says nothing about the arguments. */
  salt: string;
  /** JSON text. */
  arguments: string;
}

export function intentOf(request: Pick<DispatchRequest, "salt" | "session" | "channel" | "arguments">): string {
  return sha256Hex(JSON.stringify([request.salt, request.session, request.channel]) + request.arguments);
}

export type DispatchReply =
  /** This broker sent nothing. Only if it holds the claim is it certain that no other has. */
  | { sent: false; claimed: boolean; refusal: Refusal }
  | { sent: true; reply: DriverReply | { kind: "withheld"; listChanged?: undefined } };

export interface DiscoverRequest {
  workspace: WorkspaceRef;
  connection: string;
}
