// npm run soak -- [--kills N] [--callers N]: see docs/security.md.
import { subscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { agentOf } from "../support/agent.ts";
import { startTestMesh } from "../support/mesh.ts";
import { startUpstream } from "../support/upstream.ts";
import { attempt, newWrite, reconcile } from "./reconcile.ts";

const TIMEOUT_SECONDS = 10;
/** The deadline, the 40 s after which the alarm closes an execution, and some room. */
const CLOSED_WITHIN_MS = (TIMEOUT_SECONDS + 40 + 15) * 1000;
/** Each life of workerd serves at least this many writes, so that every kill comes under load. */
const WRITES_PER_LIFE = 20;

const { values } = parseArgs({
  options: { kills: { type: "string", default: "50" }, callers: { type: "string", default: "16" } },
});
const [kills, callers] = [Number(values.kills), Number(values.callers)];
if (![kills, callers].every((number) => Number.isInteger(number) && number >= 1)) {
  console.error("--kills and --callers must be whole numbers from 1");
  process.exit(2);
}

// Only a child of this process is ever killed, by its own handle.
const children = [];
subscribe("child_process", ({ process: child }) => children.push(child));
const runningWorkerd = () =>
  children.findLast(
    (child) => basename(child.spawnfile).startsWith("workerd") && child.exitCode === null && !child.signalCode,
  );

const mesh = await startTestMesh();
const upstream = await startUpstream({ tools: [{ name: "pay", run: () => sleep(Math.random() * 30, "paid") }] });
try {
  process.exitCode = (await soak()) ? 0 : 1;
} finally {
  await Promise.all([mesh.stop(), upstream.close()]);
}

async function soak(): Promise<boolean> {
  const { admin, member } = await mesh.organisation();
  const endpoint = { url: upstream.url, http_timeout: TIMEOUT_SECONDS };
  const text = JSON.stringify({ name: "bank", protocol: "mcp", endpoint, policy: { default_effect: "allow" } });
  await admin.api("cards.apply", { files: [{ file: "bank.yaml", text }] });
  const [{ name, digest }] = await admin.api("tools.list", { connection: "bank" });
  await admin.api("tools.review", { connection: "bank", tools: [{ name, digest, access: "write" }] });
  const agent = await agentOf(member);
  await agent.client.close();

  const [writes, acknowledgedTokens] = [[], []];
  let stopping = false;
  let up = Promise.resolve();
  const call = async (keyed: boolean) => {
    while (!stopping) {
      const write = newWrite(keyed);
      writes.push(write);
      do await up;
      while (!["completed", "duplicate"].includes((await attempt(agent, write, AbortSignal.timeout(60_000))).status));
    }
  };
  const administer = async () => {
    for (; !stopping; await sleep(100)) {
      await up;
      const token = await admin.api("tokens.create", {}).catch(() => null);
      if (!token) continue;
      acknowledgedTokens.push(token.id);
      await admin.api("tokens.revoke", { id: token.id }).catch(() => {});
      await sleep(1000);
    }
  };
  const load = Promise.all([administer(), ...Array.from({ length: callers }, (_, at) => call(at % 2 === 0))]);

  for (let kill = 1; kill <= kills; kill++) {
    const [target, giveUpAt] = [upstream.calls.length + WRITES_PER_LIFE, Date.now() + 300_000];
    while (upstream.calls.length < target) {
      if (Date.now() > giveUpAt) throw new Error(`Writes did not resume before kill ${kill}`);
      await sleep(10);
    }
    await sleep(Math.random() * 300);
    const workerd = runningWorkerd();
    workerd.kill("SIGKILL");
    up = once(workerd, "exit").then(() => mesh.restart());
    await up;
    console.error(`Kill ${kill} of ${kills}: the upstream has counted ${upstream.calls.length} writes`);
  }
  stopping = true;
  await load;
  console.error("Waiting for the alarm to close what the kills left open");
  await sleep(CLOSED_WITHIN_MS);

  // Read before any request wakes the workspace, since loading would close them too.
  const open = await (await mesh.tenant()).prepare("select id from executions where status = 'running'").all();
  const { broken, rows } = await reconcile(await admin.api("audit.export"), upstream.calls, writes);
  const recordedTokens = new Set(
    rows.filter(({ action }) => action === "tokens.create").map((row) => row.detail.token),
  );
  broken.leftOpen.push(...open.results.map(({ id }) => id));
  broken.lost.push(...acknowledgedTokens.filter((id) => !recordedTokens.has(id)));

  const outcomes = Object.groupBy(
    rows.filter(({ type }) => type === "outcome"),
    ({ status }) => status,
  );
  const counts = (groups) => Object.fromEntries(Object.entries(groups).map(([key, { length }]) => [key, length]));
  const summary = {
    kills,
    writes: writes.length,
    attempts: writes.flatMap((write) => write.outcomes).length,
    upstreamCounted: upstream.calls.length,
    outcomes: counts(outcomes),
    adminChanges: acknowledgedTokens.length,
    auditRows: rows.length,
    ...counts(broken),
  };
  console.log(JSON.stringify(summary, null, 2));
  const failures = Object.entries(broken).filter(([, ids]) => ids.length > 0);
  for (const [what, ids] of failures) console.error(`${what}: ${ids.join(" ")}`);
  return failures.length === 0;
}
