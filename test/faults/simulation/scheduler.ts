import nodeCrypto, { createHash, createHmac, KeyObject } from "node:crypto";
import { registerHooks, syncBuiltinESMExports } from "node:module";
import { setImmediate as settled } from "node:timers/promises";

/** One seed's time and chance. Events run one at a time, each once everything that could run before it has. */
export class Scheduler {
  now: number;
  #state: number[];
  /** Latest first. */
  #events: { at: number; run: (() => void) | null }[] = [];
  /** Work on the thread pool. Its results are handed over in the order of asking, however long each took. */
  readonly pooled: (() => Promise<void>)[] = [];

  constructor(seed: number, now: number) {
    const digest = createHash("sha256").update(String(seed)).digest();
    this.#state = [0, 4, 8, 12].map((at) => digest.readUInt32LE(at));
    this.now = now;
  }

  /** From 0 up to 1, by sfc32. */
  random(): number {
    const [a, b, c, count] = this.#state;
    const sum = (a + b + count) | 0;
    this.#state = [b ^ (b >>> 9), (c + (c << 3)) | 0, (((c << 21) | (c >>> 11)) + sum) | 0, (count + 1) | 0];
    return (sum >>> 0) / 2 ** 32;
  }

  chance = (probability: number) => this.random() < probability;
  below = (bound: number) => Math.floor(this.random() * bound);
  pick = (choices) => choices[this.below(choices.length)];

  after(milliseconds: number, run: () => void) {
    const event = { at: this.now + Math.max(0, Math.ceil(milliseconds)), run };
    this.#events.splice(this.#events.findLastIndex(({ at }) => at > event.at) + 1, 0, event);
    return event;
  }

  sleep = (milliseconds: number) => new Promise<void>((resolve) => this.after(milliseconds, resolve));

  /** Lets time pass until the work ends. Work that nothing is left to wake, or that takes hours, is stuck. */
  async run(work: Promise<unknown>) {
    let done = false;
    const result = work.finally(() => {
      done = true;
    });
    result.catch(() => {});
    const limit = this.now + 6 * 3_600_000;
    for (await settled(); !done; await settled()) {
      if (this.pooled.length > 0) {
        await this.pooled.shift()();
        continue;
      }
      let event = this.#events.pop();
      while (event && !event.run) event = this.#events.pop();
      if (!event || event.at > limit) throw new Error("A request was never answered");
      this.now = event.at;
      event.run();
    }
    return result;
  }
}

const WORKERS_MODULE = `
  export class DurableObject { constructor(ctx, env) { this.ctx = ctx; this.env = env; } }
  export class WorkerEntrypoint extends DurableObject {}
  export class RpcTarget {}
  export function waitUntil() {}`;

/** Puts this process's clock, timers and randomness under whichever scheduler is current. */
export function takeOverProcess(current: () => Scheduler): void {
  registerHooks({
    resolve: (specifier, context, next) =>
      specifier === "cloudflare:workers"
        ? { url: `data:text/javascript,${encodeURIComponent(WORKERS_MODULE)}`, shortCircuit: true }
        : next(specifier, context),
  });
  Date.now = () => current().now;
  Math.random = () => current().random();
  globalThis.setTimeout = (run, milliseconds = 0, ...args) => current().after(milliseconds, () => run(...args));
  globalThis.clearTimeout = (event) => event && Object.assign(event, { run: null });
  globalThis.scheduler = { wait: (milliseconds) => current().sleep(milliseconds) };
  globalThis.fetch = () => Promise.reject(new Error("The simulation has no network"));
  nodeCrypto.randomBytes = (size) => Buffer.from(Array.from({ length: size }, () => current().below(256)));
  syncBuiltinESMExports();

  const { subtle } = crypto;
  for (const method of ["importKey", "exportKey", "generateKey", "deriveBits", "digest", "encrypt", "decrypt"]) {
    const real = subtle[method].bind(subtle);
    subtle[method] = (...args) =>
      new Promise((resolve, reject) => current().pooled.push(() => real(...args).then(resolve, reject)));
  }
  // Every hop signs an envelope, and the thread pool would take most of the run's time.
  const mac = (key, data) => createHmac("sha256", KeyObject.from(key)).update(data).digest();
  subtle.sign = async (_, key, data) => new Uint8Array(mac(key, data)).buffer;
  subtle.verify = async (_, key, signature, data) => mac(key, data).equals(new Uint8Array(signature));
}
