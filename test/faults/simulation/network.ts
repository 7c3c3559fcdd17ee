import type { Scheduler } from "./scheduler.ts";

const never = new Promise(() => {});

/** What lies between two services. Each seed has weather of its own, from none to foul. */
export class Network {
  readonly #scheduler: Scheduler;
  readonly #note: (event: string) => void;
  faultRate = 0;
  stallRate = 0;
  databaseDownUntil = 0;

  constructor(scheduler: Scheduler, note: (event: string) => void) {
    this.#scheduler = scheduler;
    this.#note = note;
  }

  /** A stall can outlast a call's deadline, and an envelope. */
  #travel() {
    const { chance, below, pick, sleep } = this.#scheduler;
    return sleep(chance(this.stallRate) ? below(pick([200, 3000, 50_000])) : 1 + below(8));
  }

  /** One request and its answer. `from.dead` is a sender that has crashed: it sends and hears nothing more. */
  async carry(hop: string, act: () => unknown, { from = { dead: false }, mayRepeat = false } = {}) {
    if (from.dead) return never;
    const { chance, pick, sleep, below, now } = this.#scheduler;
    const faults = ["lost", "answer lost", "given up on", ...(mayRepeat ? ["delivered twice"] : [])];
    const down = hop.endsWith("D1") && now < this.databaseDownUntil;
    const fault = down ? "lost" : chance(this.faultRate) && pick(faults);
    if (fault) this.#note(`${hop}: ${fault}`);
    if (fault === "given up on" || fault === "delivered twice") {
      sleep(below(pick([20, 300, 5000])))
        .then(act)
        .catch(() => {});
    }
    try {
      await this.#travel();
      if (fault === "lost" || fault === "given up on") throw new Error("The connection was lost");
      const answer = await act();
      if (fault === "answer lost") throw new Error("The connection was lost");
      return answer;
    } finally {
      await this.#travel();
      if (from.dead) await never;
    }
  }
}
