import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { afterAll, beforeAll } from "vitest";
import { startTestMesh, type TestMesh } from "../support/mesh.ts";
import { contract } from "./contract.ts";
import { serve } from "./server.ts";

const root = join(import.meta.dirname, "../..");
const blocks = [...readFileSync(join(root, "docs/drivers.md"), "utf8").matchAll(/^```ts\n\/\/ (\S+)\n(.*?)^```/gms)];
const [driver, registration] = blocks.map(([, file, text]) => ({ path: join(root, file), text }));

/** The source tree as it would be after following the page. */
const followThePage = {
  name: "docs",
  setup({ onResolve, onLoad, resolve }) {
    onResolve({ filter: /jsonrpc|^#|^\.\.\// }, ({ resolveDir, path, importer, kind }) => {
      if (join(resolveDir, path) === driver.path) return { path: driver.path };
      // The driver's folder is not on disk, so its imports are resolved from the one above.
      const above = join(root, "packages/drivers");
      if (importer === driver.path) return resolve(path.replace("../", "./"), { resolveDir: above, kind });
    });
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      if (path === driver.path) return { contents: driver.text, loader: "ts" };
      if (path === registration.path) return { contents: readFileSync(path, "utf8") + registration.text, loader: "ts" };
    });
  },
};

async function bundle(service) {
  const { outputFiles } = await build({
    entryPoints: [join(root, "services", service, "worker.ts")],
    bundle: true,
    write: false,
    format: "esm",
    conditions: ["workerd", "worker"],
    external: ["node:*", "cloudflare:*"],
    plugins: [followThePage],
  });
  return [`postern-${service}`, outputFiles[0].text];
}

let mesh: TestMesh;
beforeAll(async () => {
  const scripts = new Map(await Promise.all(["broker", "runtime"].map(bundle)));
  mesh = await startTestMesh({
    adjust(workers) {
      for (const { name, modules } of workers) modules[0].contents = scripts.get(name) ?? modules[0].contents;
    },
  });
});
afterAll(() => mesh?.stop());

contract(() => mesh, {
  name: "jsonrpc",
  async start() {
    const { app, url } = await serve();
    const echo = { name: "echo", params: [{ name: "text", schema: { type: "string" }, required: true }] };
    const received = [];
    app.post("/", ({ body: { id, method, params } }, response) => {
      if (method === "rpc.discover") return response.json({ jsonrpc: "2.0", id, result: { methods: [echo] } });
      received.push(params.text);
      if (params.text === "drop") response.destroy();
      else if (params.text !== "hang") response.json({ jsonrpc: "2.0", id, result: params.text });
    });
    return {
      card: { protocol: "jsonrpc", endpoint: { url } },
      capability: { kind: "method", name: "echo" },
      args: (text) => ({ text }),
      received: () => received,
      drift: () => Object.assign(echo, { summary: "Something else" }),
    };
  },
});
