import type { DiscoveryReport } from "./api/connections.ts";
import type { Input, OperationName, Output } from "./api/operations.ts";
import type { Role } from "./api/people.ts";
import type { CallRequest } from "./call.ts";
import type { Account, Caller } from "./identity.ts";
import type { Refusal } from "./reasons.ts";

/** The connection of a connection URL, or null on a personal URL. It bounds everything that an agent asks. */
interface Scoped {
  scope: string | null;
}

export interface CallReply {
  /** The MCP result, as JSON text. */
  result: string;
  /** A completed write, whose duplicate window shortens once the gateway reports its result delivered. */
  awaitsDelivery: string | null;
  /** The `type` at the root of the tool's output schema, which 2025-era clients need to be an object. */
  outputSchema: { type: unknown } | null;
}

/** Operations that are not routes of the admin API, or that differ from theirs: `[input, output]`. */
interface Internal {
  "workspace.create": [{ members: (Account & { role: Role })[] }, null];
  "agent.tools": [Scoped & { cursor?: string | undefined }, { tools: object[]; nextCursor?: string }];
  "agent.connections": [Scoped, { connections: object[] }];
  "agent.search": [
    Scoped & {
      connection?: string | undefined;
      query?: string | undefined;
      cursor?: string | undefined;
      limit: number;
    },
    { tools: object[]; nextCursor?: string },
  ];
  "agent.describe": [Scoped & { names: string[] }, { tools: object[]; unavailable: object[] }];
  "agent.call": [Scoped & CallRequest & { trace: string }, CallReply];
  /** `request` is the client's own id for the call, as JSON text. */
  "agent.delivered": [{ execution: string; request: string | null }, null];
  "agent.cancelled": [{ request: string }, null];
  "slack.interact": [{ body: string; timestamp: string; signature: string }, null];
  /** Identity makes and ends tokens. These record that, and decide whether it is allowed. */
  "tokens.create": [{ id: string; connection: string | null; expiresAt: string }, null];
  "secrets.set": [
    { ref: string; field: string; sealed: string },
    { connection: string; version: number; discovery: DiscoveryReport | null },
  ];
  "audit.export": [{ after: number; until: number | null }, { lines: string; last: number; until: number }];
}

type Direct = Exclude<OperationName, keyof Internal | "calls.create">;
type Signatures = Internal & { [Name in Direct]: [Input<Name>, Output<Name>] };

export type RuntimeOperation = keyof Signatures;
export type RuntimeInput<Name extends RuntimeOperation> = Signatures[Name][0];
export type RuntimeOutput<Name extends RuntimeOperation> = Signatures[Name][1];

export interface RuntimeRequest {
  caller: Caller;
  input: unknown;
}

/** The workspace object. `body` is a `RuntimeRequest` as JSON text, and so is the answer's `json`. */
export interface RuntimeService {
  handle(envelope: string, operation: RuntimeOperation, body: string): Promise<{ json: string } | { refusal: Refusal }>;
}
