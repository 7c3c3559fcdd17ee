import { EgressRefusal } from "#outbound/errors";
import type { HeaderMap, Opener } from "./channel.ts";
import { ask } from "./exchange.ts";
import { MAX_START_MS } from "./limits.ts";
import { Link, type LinkTerms } from "./link.ts";
import type { Message } from "./message.ts";

export interface Ready {
  link: Link;
  /** The server's answer to `initialize`. */
  welcome: Message | null;
}

/** A session that outlives its channel: after a crash or an idle stop, it repeats the handshake and nothing else. */
export class Line {
  readonly id: string = crypto.randomUUID();
  readonly #terms: LinkTerms;
  /** Null in a protocol without a handshake. */
  readonly #initialize: Message | null;
  #initialized: Message | null = null;
  #current: { link: Link; ready: Promise<Ready> } | undefined;

  constructor(initialize: Message | null, terms: LinkTerms) {
    this.#initialize = initialize;
    this.#terms = terms;
  }

  get isOpen(): boolean {
    return this.#current?.link.usable ?? false;
  }

  /** Concurrent callers share one start. Throws `Declined` or `EgressRefusal`, since no call has been sent. */
  ready(opener: Opener, headers: HeaderMap): Promise<Ready> {
    if (!this.#current?.link.usable) {
      const link = new Link(this.#terms);
      const timer = setTimeout(() => link.close("The server did not start in time."), MAX_START_MS);
      const ready = this.#start(link, opener, headers).finally(() => clearTimeout(timer));
      ready.catch(() => link.close("The server did not start."));
      this.#current = { link, ready };
    }
    return this.#current.ready;
  }

  /** Every caller that shares the handshake sends this, and the server hears it once. */
  async confirm(link: Link, initialized: Message, headers: HeaderMap): Promise<void> {
    if (this.#initialized) return;
    this.#initialized = initialized;
    await link.send(initialized, headers);
  }

  retire(): void {
    this.#current?.link.retire();
  }

  async #start(link: Link, opener: Opener, headers: HeaderMap): Promise<Ready> {
    await link.open(opener, headers);
    if (!this.#initialize) return { link, welcome: null };
    const welcome = await ask(link, this.#initialize, headers, MAX_START_MS);
    if (!welcome) throw new EgressRefusal("unreachable", link.closed ?? "The server did not start in time.");
    if (!("result" in welcome.fields)) link.retire();
    else if (this.#initialized) await link.send(this.#initialized, headers);
    return { link, welcome };
  }
}
