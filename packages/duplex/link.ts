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

const HOUSEKEEPING = /^(initialize|ping|server\/discover|logging\/setLevel)$|\/list$/;
const LIST_CHANGED = /^notifications\/(tools|prompts|resources)\/list_changed$/;
const UNPLACED = "Postern cannot tell which of several running calls asks this. Make them one at a time.";

/** One open channel, and the requests that wait on it. */
export class Link {
  readonly #terms: LinkTerms;
  readonly #waiters = new Map<string, Waiter>();
  /** Changes announced between calls, which the next call reports. */
  readonly #announced = new Map<string, Message>();
  /** Requests of the server's, oldest first, each with the running calls that it may belong to. */
  #unplaced: { question: Message; calls: Set<Waiter> }[] = [];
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

  /** Whether a running request names the same ACP session. What the agent says in one names no request. */
  isSessionBusy(request: Message): boolean {
    const session = paramOf(request, "sessionId");
    return (
      session !== undefined && [...this.#waiters.values()].some((one) => paramOf(one.request, "sessionId") === session)
    );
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
    // A call that left without its answer may be the one that asked.
    const orphans = this.#unplaced.filter(({ calls }) => waiter && calls.has(waiter));
    this.#unplaced = this.#unplaced.filter((one) => !orphans.includes(one));
    for (const { question } of orphans) this.tell(unknownMethod(question, UNPLACED));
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
    if (method === null) this.#answered(message);
    else if (id === null) this.#notified(message, method);
    else if (method === "ping") this.tell(writeMessage({ id: fields.id ?? null, result: {} }));
    else {
      const calls = this.#terms.declined?.includes(method) ? [] : this.#callsFor(message);
      this.#unplaced.push({ question: message, calls: new Set(calls) });
      this.#place();
    }
  }

  #answered(answer: Message): void {
    const waiter = this.#waiters.get(answer.id ?? "");
    if (!waiter) return;
    waiter.hear(answer);
    for (const { calls } of this.#unplaced) calls.delete(waiter);
    this.#place();
    this.forget(waiter.request);
  }

  #notified(message: Message, method: string): void {
    const [call, rival] = this.#callsFor(message);
    if (method === "notifications/cancelled") {
      const id = JSON.stringify(paramOf(message, "requestId"));
      this.#unplaced = this.#unplaced.filter(({ question }) => question.id !== id);
    } else if (!LIST_CHANGED.test(method)) {
      if (!rival) call?.hear(message);
    } else if (call) call.hear(message);
    else this.#announced.set(method, message);
  }

  /**
   * A person must not answer one call's question in the belief that it is another's. The call that asks waits, so a
   * question is held until the others have ended. Once each of its calls could be waiting, none would, and it is refused.
   */
  #place(): void {
    for (const held of this.#unplaced.splice(0)) {
      const { question, calls } = held;
      const [call, rival] = calls;
      if (!call) this.tell(unknownMethod(question, "No client can answer this request."));
      else if (!rival) call.hear(question);
      else if (this.#unplaced.length + 1 < calls.size) this.#unplaced.push(held);
      else this.tell(unknownMethod(question, UNPLACED));
    }
  }

  /** The running calls that a message from the server may belong to. They are all the same user's. */
  #callsFor(message: Message): Waiter[] {
    const [token, session] = [paramOf(message, "progressToken"), paramOf(message, "sessionId")];
    return [...this.#waiters.values()].filter(({ request }) => {
      if (token !== undefined) return token === paramOf(request, "_meta", "progressToken");
      if (session !== undefined) return session === paramOf(request, "sessionId");
      return !HOUSEKEEPING.test(request.method ?? "");
    });
  }
}
