import type { CallRequest } from "./call.ts";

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

/** What the gateway asks the runtime for an agent. */
export interface AgentMessages {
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
}
