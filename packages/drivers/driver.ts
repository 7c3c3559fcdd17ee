import type { Card } from "#contracts/card";
import type { Leg, Live, Question, QuestionKind } from "./live.ts";
import type { Reach } from "./reach.ts";

/** A request as the broker sees it before it leaves. */
export interface OutboundRequest {
  url: string;
  method: string;
  headers: Record<string, string>;
  body: string | null;
  /** Raises the limit on the response, for a document that describes an API. */
  maxResponseBytes?: number;
}

/** Thrown by the `fetch` that a driver is handed, when the broker or egress stopped a request before it left. */
export class NotSentError extends Error {}

export interface DriverContext {
  endpoint: Card["endpoint"];
  /** The card's settings, such as the `tools` that it is limited to. */
  config?: Card["config"];
  /** The only way out. The broker adds the credential, and lets one invocation through. */
  fetch(request: OutboundRequest): Promise<Response>;
  /** Aborts at the call's deadline. */
  signal: AbortSignal;
  now(): number;
  /** What the driver keeps between calls for this connection and user, such as a negotiated session. */
  session: {
    saved: string | null;
    /** Milliseconds since this isolate last saw the session work; infinite when it has not. */
    idleMs: number;
    save(state: string | null): Promise<void>;
  };
}

export interface Capability {
  kind: string;
  name: string;
  /**
   * JSON text in the shape of an MCP tool: `name`, `inputSchema`, and whatever else the upstream declared. The key
   * `binding` is the driver's own: it is reviewed with the rest, and never listed to clients.
   */
  definition: string;
}

export interface Listing {
  capabilities: Capability[];
  /** What was offered but cannot be used, such as an oversized or repeated definition. */
  skipped: { name: string; reason: string; kind?: string }[];
  /** Kinds that could not be listed in full, though the rest could. None of them is taken to be gone. */
  unfinished?: string[];
  /** The upstream announces changes to a `watch`. */
  announces?: boolean;
  /** Why the listing may lack something, or null when it is complete. Holds no text of the upstream's. */
  problem: string | null;
}

export interface Invocation {
  execution: string;
  kind: string;
  name: string;
  access: "read" | "write";
  /** The reviewed definition, as JSON text. */
  definition: string;
  /** JSON text, to be sent digit for digit. */
  arguments: string;
  /** Asks for suggestions for this argument instead of a result. `arguments` then holds what is known so far. */
  completing?: string | undefined;
  /** Present when the caller brings answers. Each leg is one invocation, with a claim of its own. */
  leg?: Leg | undefined;
  /** Absent when nobody follows the call. */
  live?: Live;
}

export type DriverReply = (
  | /** `result` is JSON text in the shape of an MCP tool result, which may have `isError`. */
  { kind: "result"; result: string }
  /** The upstream needs answers first. They come back with `state`, which no client sees, in the next leg. */
  | { kind: "input_required"; questions: Record<string, Question>; state: string | null }
  /** An HTTP or protocol error. `refused` means that the provider explicitly declined to act, as with a 4xx. */
  | {
      kind: "error";
      text: string;
      refused: boolean;
      httpStatus: number | null /** What the upstream wanted to ask, and the caller could not be asked. */;
      lacks?: QuestionKind[];
    }
  /** The upstream turned the invocation away because it no longer knows the session. */
  | { kind: "session_expired" }
  /** No answer. The broker, not the driver, knows whether the invocation left. `detail` is Postern's own text. */
  | {
      kind: "failed";
      cause: "timeout" | "unreachable" | "no_reply" | "too_large" | "bad_reply" | "invalid_arguments" | "cancelled";
      detail: string;
    }
) & {
  /** The upstream announced that its capabilities changed. */
  listChanged?: boolean;
  /** It announces changes to a `watch`. */
  announces?: boolean;
};

export interface Driver extends Reach {
  protocol: string;
  /** The URL that this endpoint is reached at, or the field that the driver cannot serve and why. */
  locate(endpoint: Card["endpoint"]): { url: string } | { field: string; problem: string };
  /** Whether a request would make the upstream act. The broker lets one through per call, and none in discovery. */
  isInvocation(request: OutboundRequest): boolean;
  /** Never throws. */
  list(context: DriverContext): Promise<Listing>;
  /** Never throws, and never sends an invocation twice. */
  invoke(context: DriverContext, invocation: Invocation): Promise<DriverReply>;
  /** Calls `changed` whenever the upstream announces a change, until the deadline. Never throws. */
  watch?(context: DriverContext, changed: () => Promise<void>): Promise<void>;
  /** For a driver that answers from inside Postern: stands in for the network, behind the same gate. */
  serve?(request: OutboundRequest): Promise<Response>;
}
