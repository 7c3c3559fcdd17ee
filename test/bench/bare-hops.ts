import { convertV4MiniflareOptions, Miniflare } from "miniflare";

const SCRIPTS = {
  gateway: `export default { async fetch(request, env) {
    const workspace = env.WORKSPACES.getByName("one");
    const { body, ...init } = await workspace.handle({ headers: [...request.headers], body: await request.text() });
    return new Response(body, init);
  } };`,
  runtime: `import { DurableObject } from "cloudflare:workers";
    export class Workspace extends DurableObject { async handle(call) { return await this.env.BROKER.dispatch(call); } }
    export default {};`,
  broker: `import { WorkerEntrypoint } from "cloudflare:workers";
    export default class extends WorkerEntrypoint { async dispatch(call) {
      const response = await this.env.EGRESS.fetch("https://egress.invalid/", { ...call, method: "POST" });
      return { status: response.status, headers: [...response.headers], body: await response.text() };
    } }`,
  egress: `export default { fetch: async (request, env) =>
    fetch(env.UPSTREAM, { method: "POST", headers: request.headers, body: await request.text() }) };`,
};

const BINDINGS = {
  gateway: {
    durableObjects: { WORKSPACES: { className: "Workspace", scriptName: "runtime", useSQLite: true } },
    unsafeDirectSockets: [{ host: "127.0.0.1", port: 0 }],
  },
  runtime: {
    serviceBindings: { BROKER: "broker" },
    durableObjects: { WORKSPACES: { className: "Workspace", useSQLite: true } },
  },
  broker: { serviceBindings: { EGRESS: "egress" } },
};

/** Four Workers that only pass a call along Postern's three hops: what workerd costs before any check or query. */
export async function startBareHops(upstream: string) {
  const workers = Object.entries(SCRIPTS).map(([name, script]) => ({
    name,
    script,
    modules: true,
    compatibilityDate: "2026-12-01",
    stripCfConnectingIp: false,
    bindings: { UPSTREAM: upstream },
    ...BINDINGS[name],
  }));
  const miniflare = new Miniflare(convertV4MiniflareOptions({ host: "127.0.0.1", port: 0, cf: false, workers }));
  return { url: (await miniflare.unsafeGetDirectURL("gateway")).href, stop: () => miniflare.dispose() };
}
