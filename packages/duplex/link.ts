import type { Channel, HeaderMap, Opener } from "./channel.ts";
import { type Message, paramOf, readMessages, unknownMethod, writeMessage } from "./message.ts";

export interface Waiter {
  request: Message;
  /** What the server says about the request, and last its answer. */
  hear(message: Message): void;
  end(): void;
}

export interface LinkTerms {
  idleMs: number;
  /** Requests of the server's that are turned down instead of relayed. */
  declined?: string[];
}

const HOUSEKEEPING = /^(initialize|ping|server\/discover)$|\/list$/;
const LIST_CHANGED = /^notifications\/(tools|prompts|resources)\/list_changed$/;

/** One open channel, and the requests that wait on it. */
export class Link {
  readonly #terms: LinkTerms;
  readonly #waiters = new Map<string, Waiter>();
  /** Changes announced between calls, which the next call reports. */
  readonly #announced = new Map<string, Message>();
  #channel: Channel | undefined;
  #headers: HeaderMap = {};
  #idle: ReturnType<typeof setTimeout> | undefined;
  #retired = false;
  /** Why it closed, or null while it is open. */
  closed: string | null = null;

  constructor(terms: LinkTerms) {
    this.#terms = terms;
  }

  get usable(): boolean {
    return this.closed === null && !this.#retired;
  }

  async open(opener: Opener, headers: HeaderMap): Promise<void> {
    const message = (text: string) => {
      for (const one of readMessages(text)) this.#route(one);
    };
    this.#headers = headers;
    this.#channel = await opener({ message, closed: (why) => this.close(why) }, headers);
    if (this.closed === null) this.#settle();
    else this.#channel.close();
  }

  async send({ text }: Message, headers: HeaderMap = this.#headers): Promise<void> {
    this.#headers = headers;
    await this.#channel?.send(text, headers);
  }

  /** For a message whose loss harms nothing. */
  tell(message: Message): void {
    if (this.closed === null) this.send(message).catch(() => {});
  }

  isAwaited({ id }: Message): boolean {
    return this.#waiters.has(id ?? "");
  }

  expect(waiter: Waiter): void {
    this.#waiters.set(waiter.request.id ?? "", waiter);
    this.#settle();
    if (HOUSEKEEPING.test(waiter.request.method ?? "")) return;
    for (const change of this.#announced.values()) waiter.hear(change);
    this.#announced.clear();
  }

  /** Whether the request was still waiting. */
  forget({ id }: Message): boolean {
    const waiter = this.#waiters.get(id ?? "");
    this.#waiters.delete(id ?? "");
    waiter?.end();
    this.#settle();
    return waiter !== undefined;
  }

  /** Takes no more requests, and closes after the last answer. */
  retire(): void {
    this.#retired = true;
    this.#settle();
  }

  close(why: string): void {
    if (this.closed !== null) return;
    this.closed = why;
    clearTimeout(this.#idle);
    for (const { request } of [...this.#waiters.values()]) this.forget(request);
    this.#channel?.close();
  }

  #settle(): void {
    clearTimeout(this.#idle);
    if (this.#waiters.size > 0 || this.closed !== null) return;
    if (this.#retired) this.close("The connection was replaced.");
    else this.#idle = setTimeout(() => this.close("The connection was idle."), this.#terms.idleMs);
  }

  #route(message: Message): void {
    const { id, method, fields } = message;
    if (method === null) {
      const waiter = this.#waiters.get(id ?? "");
      waiter?.hear(message);
      if (waiter) this.forget(waiter.request);
      return;
    }
    const waiter = method === "ping" || this.#terms.declined?.includes(method) ? undefined : this.#callFor(message);
    if (waiter) waiter.hear(message);
    else if (id === null) {
      if (LIST_CHANGED.test(method)) this.#announced.set(method, message);
    } else if (method === "ping") this.tell(writeMessage({ id: fields.id ?? null, result: {} }));
    else this.tell(unknownMethod(message, "No client can answer this request."));
  }

  /**
   * The call that a message from the server belongs to. One that names none goes to the newest, which is always the
   * same user's.
   */
  #callFor(message: Message): Waiter | undefined {
    const [token, session] = [paramOf(message, "progressToken"), paramOf(message, "sessionId")];
    return [...this.#waiters.values()].findLast(({ request }) => {
      if (token !== undefined) return token === paramOf(request, "_meta", "progressToken");
      if (session !== undefined) return session === paramOf(request, "sessionId");
      return !HOUSEKEEPING.test(request.method ?? "");
    });
  }
}
