import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { applyCard, reviewAll, useMesh } from "../support/world.ts";

const mesh = useMesh();

const SUITE = createRequire(import.meta.url).resolve("@modelcontextprotocol/conformance/dist/index.js");

/** Left alone, the suite's servers listen on every interface. */
const LOOPBACK_ONLY = `
  import { Server } from "node:net";
  const listen = Server.prototype.listen;
  Server.prototype.listen = function (port, ...rest) {
    // A host would be looked up first, and the suite reads the port at once.
    const done = rest.find((argument) => typeof argument === "function");
    if (done) this.once("listening", done);
    this._listen2("127.0.0.1", port, 4);
    return this;
  };`;

/** Optional extensions, none of which a revision of MCP requires. */
const NOT_IMPLEMENTED = [
  "auth/dpop",
  "auth/dpop-nonce",
  "auth/enterprise-managed-authorization",
  "auth/wif-jwt-bearer",
];

/** The scenarios in which Postern must refuse, and the cause that it must give. */
const REFUSED = {
  "auth/resource-mismatch": "a resource at another address",
  "auth/metadata-issuer-mismatch": "names another issuer",
  "auth/iss-supported-missing": "does not name the issuer",
  "auth/iss-wrong-issuer": "does not name the issuer",
  "auth/iss-unexpected": "does not name the issuer",
  "auth/iss-normalized": "does not name the issuer",
  "auth/scope-retry-limit": "for a further scope",
};

/** What an admin does: add the server, store what the provider gave them, sign in when asked to, review and call. */
async function play(org, { scenario, url, context }): Promise<string> {
  const { api } = org.admin;
  const name = scenario.slice("auth/".length);
  const { client_id, client_secret, private_key_pem: private_key, signing_algorithm: signing_alg } = context;
  const kind = name.startsWith("client-credentials") ? "oauth2_cc" : "oauth2_auth_code";
  await applyCard(org, { name, endpoint: { url }, credentials: { oauth: { kind, ref: name, signing_alg } } });
  // This scenario expects one fixed address of a metadata document, which no real gateway can have.
  const document = name === "basic-cimd" && "https://conformance-test.local/client-metadata.json";
  for (const [field, value] of Object.entries({ client_id: document || client_id, client_secret, private_key })) {
    if (value) await api("secrets.set", { ref: name, field, value });
  }
  let outcome = "";
  for (let round = 0; round < 2 && outcome !== "completed"; round++) {
    if (kind === "oauth2_auth_code") {
      const page = await fetch((await api("accounts.start", { connection: name })).url, { redirect: "manual" });
      const { discovery } = await api("accounts.finish", { query: new URL(page.headers.get("location")).search });
      if (name === "scope-retry-limit") return discovery.problem;
    }
    const [tool] = await api("tools.list", { connection: name });
    if (!tool) continue;
    await reviewAll(org, name);
    outcome = (await api("calls.create", { name: tool.alias, arguments: {} }))._meta["postern/outcome"].status;
  }
  return outcome;
}

test("Postern passes the MCP conformance suite's client authorisation scenarios", { timeout: 240_000 }, async () => {
  const org = await mesh().organisation();
  const outcomes = {};
  const player = createServer(async (request, response) => {
    const order = await json(request);
    if (order.scenario.startsWith("auth/") && !NOT_IMPLEMENTED.includes(order.scenario)) {
      outcomes[order.scenario] = await play(org, order).catch((error) => error.problem?.detail ?? String(error));
    }
    response.end();
  });
  await once(player.listen(0, "127.0.0.1"), "listening");
  const results = await mkdtemp(join(tmpdir(), "postern-conformance-"));
  const command = `${process.execPath} conformance-client.mjs`;
  const suite = spawn(
    process.execPath,
    [
      "--import",
      `data:text/javascript,${encodeURIComponent(LOOPBACK_ONLY)}`,
      SUITE,
      "client",
      "--suite",
      "all",
      "--command",
      command,
      "--timeout",
      "220000",
      "-o",
      results,
    ],
    { cwd: import.meta.dirname, env: { POSTERN_PLAYER: `http://127.0.0.1:${player.address().port}` }, stdio: "ignore" },
  );
  onTestFinished(async () => {
    suite.kill();
    player.close().closeAllConnections();
    await rm(results, { recursive: true, force: true });
  });
  await once(suite, "exit");

  const faults = {};
  for (const folder of await readdir(join(results, "auth"))) {
    const checks = JSON.parse(await readFile(join(results, "auth", folder, "checks.json"), "utf8"));
    const failed = checks.filter(({ status }) => status === "FAILURE" || status === "WARNING");
    faults[`auth/${folder.replace(/-\d{4}-\d\d-\d\dT.*/, "")}`] = failed.map(({ description }) => description);
  }
  const played = Object.keys(faults).filter((scenario) => !NOT_IMPLEMENTED.includes(scenario));
  expect(played).toHaveLength(29);
  expect(Object.fromEntries(played.map((scenario) => [scenario, [outcomes[scenario], ...faults[scenario]]]))).toEqual(
    Object.fromEntries(
      played.map((scenario) => [scenario, [expect.stringContaining(REFUSED[scenario] ?? "completed")]]),
    ),
  );
});
