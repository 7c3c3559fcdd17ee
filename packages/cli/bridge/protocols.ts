import type { OutboundRequest } from "#drivers/driver";
import type { OwnCard } from "./folder.ts";

interface ProtocolPart {
  /** Answers a driver's requests in a protocol that only Node can speak. */
  serve?(own: OwnCard, request: OutboundRequest, signal: AbortSignal): Promise<Response>;
  /** Replaces whatever in a message to a child is for the bridge's card alone to decide. */
  confine?(own: OwnCard, request: OutboundRequest): OutboundRequest;
}

/** Most protocols need nothing of a bridge but carriage. */
export const PROTOCOL_PARTS: Map<string, ProtocolPart> = new Map<string, ProtocolPart>([]);
