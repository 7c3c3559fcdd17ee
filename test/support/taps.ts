import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Clock } from "./clock.ts";
import { addProbe } from "./probe.ts";

export interface Step {
  id: string;
  /** The service and its binding, such as `runtime.TENANT` or `broker.EGRESS`. */
  at: string;
  method: string;
  /** A query with its values, or a call's arguments as JSON. */
  detail: string;
  /** The SQL alone, for a call to D1. */
  queries: string[];
  phase: "before" | "after" | "threw";
}

const TAP = readFileSync(new URL("./tap-worker.js", import.meta.url), "utf8");

const subclass = (service: string, base: string) =>
  `extends ${base} { constructor(ctx, env) { super(ctx, tap("${service}", env)); } }`;

const ENTRIES = {
  gateway: `export default { fetch: (request, env, ctx) => real.default.fetch(request, tap("gateway", env), ctx) };`,
  runtime: `export default real.default; export class Workspace ${subclass("runtime", "real.Workspace")}`,
  identity: `export default class ${subclass("identity", "real.default")}`,
  broker: `export default class ${subclass("broker", "real.default")}`,
};

/** Lets a test watch, hold or fail each D1 call and each hop of a mesh. Pass `adjust` to `useMesh`. */
export class Taps {
  readonly clock = new Clock();
  #listeners = new Set<(step: Step) => unknown>();
  readonly #services: string[];

  constructor(services = ["gateway", "runtime", "broker"]) {
    this.#services = services;
  }

  adjust = (workers) => {
    for (const service of this.#services) {
      const exports = ENTRIES[service];
      const worker = workers.find(({ name }) => name === `postern-${service}`);
      const real = `"./${basename(worker.modules[0].path)}"`;
      const entry = `import { tap } from "./tap.js"; import * as real from ${real}; export * from ${real}; ${exports}`;
      const module = (name, contents) => ({ type: "ESModule", path: join(worker.modulesRoot, name), contents });
      worker.modules.unshift(module("tapped.js", entry), module("tap.js", TAP));
      worker.serviceBindings = { ...worker.serviceBindings, TAP: (request) => this.#report(request) };
    }
    this.clock.adjust(workers);
    addProbe(workers);
  };

  async #report(request): Promise<Response> {
    const step = await request.json();
    const answers = await Promise.all([...this.#listeners].map((listener) => listener(step)));
    return new Response(answers.includes("fail") ? "fail" : "go");
  }

  /** The listener may wait, or answer "fail". Returns a function that removes it. */
  listen(listener: (step: Step) => unknown): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  clear = () => this.#listeners.clear();

  /** Fails the matching steps, `times` of them. */
  fail(match: Match, times = 1) {
    const failed = {
      count: 0,
      stop: this.listen((step) => matches(step, match) && failed.count < times && ++failed.count && "fail"),
    };
    return failed;
  }

  /** Holds the next matching step until `release`. `reached` resolves with the step. */
  hold(match: Match) {
    const [reached, released] = [Promise.withResolvers<Step>(), Promise.withResolvers()];
    const stop = this.listen((step) => {
      if (!matches(step, match)) return;
      stop();
      reached.resolve(step);
      return released.promise;
    });
    return { reached: reached.promise, release: (answer?: "fail") => released.resolve(answer) };
  }
}

type Match = { at: string; phase?: Step["phase"]; method?: string; has?: string };

function matches(step: Step, { at, phase = "before", method = step.method, has = "" }: Match): boolean {
  return step.at === at && step.phase === phase && step.method === method && step.detail.includes(has);
}
