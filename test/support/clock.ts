import { basename, join } from "node:path";
import type { TestMesh } from "./mesh.ts";

const shim = (offsetMs: number) => `
  const now = Date.now;
  Date.now = () => now() + ${offsetMs};
  let shifted = false;
  export function shiftAlarms(storage) {
    if (shifted) return;
    shifted = true;
    const { setAlarm, getAlarm } = storage;
    storage.setAlarm = function (time) { return setAlarm.call(this, Math.max(1, time - ${offsetMs})); };
    storage.getAlarm = async function () { const time = await getAlarm.call(this); return time && time + ${offsetMs}; };
  }`;

// Alarms run on the platform's clock, and the class of an object's storage can be reached only from an instance.
const workspace = (entry: string) => `
  import { Workspace as Real } from ${entry};
  export class Workspace extends Real {
    constructor(object, env) { shiftAlarms(Object.getPrototypeOf(object.storage)); super(object, env); }
  }`;

/** Moves the Workers' clocks forward. Pass it to `useMesh`. Identity's clock stays, so tokens go on working. */
export class Clock {
  #offsetMs = 0;

  adjust = (workers) => {
    for (const worker of workers.filter(({ name }) => name !== "postern-identity")) {
      const entry = `"./${basename(worker.modules[0].path)}"`;
      const module = (name, contents) => ({ type: "ESModule", path: join(worker.modulesRoot, name), contents });
      worker.modules.unshift(
        module(
          "clocked.js",
          `import { shiftAlarms } from "./clock.js"; export * from ${entry}; export { default } from ${entry};
          ${worker.name === "postern-runtime" ? workspace(entry) : ""}`,
        ),
        module("clock.js", shim(this.#offsetMs)),
      );
    }
  };

  /** Restarts the mesh too, so whatever holds afterwards was rebuilt from D1. */
  async advance(mesh: TestMesh, milliseconds: number): Promise<void> {
    this.#offsetMs += milliseconds;
    await mesh.restart();
  }
}
