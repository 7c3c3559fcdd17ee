/**
 * Runs the real @modelcontextprotocol/server-everything over Streamable HTTP:
 *
 *   const everything = await startEverything();   // { url, close }
 *
 * Left alone it listens on every interface, and its `get-env` tool returns its environment, so it is held to
 * 127.0.0.1 and given an empty one. Never call `gzip-file-as-resource`, which fetches a URL.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";

const ENTRY = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");

const preload = (port: number) => `
  import { Server } from "node:net";
  const listen = Server.prototype.listen;
  Server.prototype.listen = function () {
    return listen.call(this, ${port}, "127.0.0.1", () => process.send(this.address().port));
  };
  process.on("disconnect", () => process.exit());
`;

/** Pass the port of one that was closed, to stand for a restart. */
export async function startEverything({ port = 0 } = {}): Promise<{ url: string; close(): Promise<void> }> {
  const args = ["--import", `data:text/javascript,${encodeURIComponent(preload(port))}`, ENTRY, "streamableHttp"];
  const child = spawn(process.execPath, args, { env: {}, stdio: ["ignore", "ignore", "ignore", "ipc"] });
  const exited = once(child, "exit");
  const [bound] = await Promise.race([once(child, "message"), exited.then(() => [null])]);
  if (bound === null) throw new Error("server-everything exited before it listened");
  return {
    url: `http://127.0.0.1:${bound}/mcp`,
    async close() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}
