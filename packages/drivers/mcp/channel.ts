import { NestingError } from "#json/parse";
import { isJsonObject, type Json, type JsonObject } from "#json/value";
import type { DriverContext, OutboundRequest } from "../driver.ts";
import { type Failed, failed, failureOf } from "../failure.ts";
import { type Answer, httpRejection, type Rejection, rpcRejection } from "./answer.ts";
import { messagesOf } from "./messages.ts";
import { encodeMessage, encodeRequest, type RpcRequest, type Session } from "./wire.ts";

/** Enough for a ping every second of the longest call. */
export const MAX_SERVER_REQUESTS_PER_CALL: number = 1000;

/** JSON-RPC over Streamable HTTP, for one call or one listing. It never throws, and sends nothing twice. */
export class Channel {
  readonly #context: DriverContext;
  readonly #url: string;
  #serverRequests = 0;
  listChanged = false;

  constructor(context: DriverContext) {
    this.#context = context;
    this.#url = context.endpoint.url ?? "";
  }

  async request(session: Session | null, request: RpcRequest): Promise<Answer> {
    // Concurrent calls share a session across isolates, where a counter would repeat and cross their answers.
    const id = crypto.randomUUID();
    try {
      const response = await this.#fetch(encodeRequest(this.#url, session, id, request));
      return await (response.ok ? this.#awaitAnswer(response, session, id) : httpRejection(response));
    } catch (error) {
      return this.#failure(error);
    }
  }

  /** Sends a message that has no answer. Null when the server accepted it. */
  async tell(session: Session | null, message: JsonObject): Promise<Rejection | Failed | null> {
    try {
      const response = await this.#fetch(encodeMessage(this.#url, session, message));
      if (!response.ok) return await httpRejection(response);
      await response.body?.cancel();
      return null;
    } catch (error) {
      return this.#failure(error);
    }
  }

  #fetch(request: OutboundRequest): Promise<Response> {
    this.#context.signal.throwIfAborted();
    return this.#context.fetch(request);
  }

  #failure(error: unknown): Failed {
    if (error instanceof NestingError) return failed("bad_reply", `The server's ${error.message}.`);
    return failureOf(error, this.#context.signal);
  }

  async #awaitAnswer(response: Response, session: Session | null, id: string): Promise<Answer> {
    const sessionId = response.headers.get("mcp-session-id");
    let garbled = false;
    for await (const message of messagesOf(response)) {
      if (typeof message?.method === "string") {
        if (message.method === "notifications/tools/list_changed") this.listChanged = true;
        if (message.id === undefined) continue;
        if (++this.#serverRequests > MAX_SERVER_REQUESTS_PER_CALL) {
          return failed("bad_reply", `The server made more than ${MAX_SERVER_REQUESTS_PER_CALL} requests of its own.`);
        }
        const opening = sessionId === null ? null : { version: "", id: sessionId };
        await this.tell(session ?? opening, replyTo(message.id, message.method));
      } else if (message?.error && (message.id ?? id) === id) {
        return rpcRejection(message.error, null);
      } else if (message?.id === id) {
        const { result } = message;
        if (isJsonObject(result)) return { kind: "result", result, sessionId };
        return failed("bad_reply", "The server's result is not a JSON object.");
      } else garbled = true;
    }
    if (garbled) return failed("bad_reply", "The server's reply is not an MCP answer to the request.");
    return failed("no_reply", "The server ended its response without an answer.");
  }
}

/** Postern declares no client capability, but a server that asks regardless would wait for ever. */
function replyTo(id: Json, method: string): JsonObject {
  if (method === "ping") return { id, result: {} };
  return { id, error: { code: -32601, message: "Postern does not relay requests to its clients." } };
}
