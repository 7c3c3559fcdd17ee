import { once } from "node:events";
import { WebSocket } from "ws";

export const SERVICES = ["gateway", "identity", "runtime", "broker", "egress"];

export function openInspectors(workers): void {
  for (const worker of workers) worker.unsafeInspectorProxy = true;
}

/** A Chrome DevTools session with one Worker's isolate. */
export async function inspect(port: number, service: string) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/postern-${service}`, { origin: "http://127.0.0.1" });
  const waiting = new Map();
  socket.on("message", (text) => {
    const { id, result, error } = JSON.parse(text);
    if (error) waiting.get(id)?.reject(new Error(error.message));
    else waiting.get(id)?.resolve(result);
  });
  await once(socket, "open");
  return {
    send(method: string, params = {}) {
      const [id, answer] = [waiting.size + 1, Promise.withResolvers()];
      waiting.set(id, answer);
      socket.send(JSON.stringify({ id, method, params }));
      return answer.promise;
    },
    close: () => socket.close(),
  };
}

/** The megabytes of JavaScript heap and buffers that an isolate still holds after a full collection. */
export async function liveMegabytes(port: number, service: string): Promise<number> {
  const session = await inspect(port, service);
  // workerd collects before it takes a snapshot, and has no other way to ask for that.
  await session.send("HeapProfiler.takeHeapSnapshot");
  const { usedSize, backingStorageSize = 0 } = await session.send("Runtime.getHeapUsage");
  session.close();
  return (usedSize + backingStorageSize) / 1e6;
}
