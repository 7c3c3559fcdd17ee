import { once } from "node:events";
import { readdirSync, rmSync, statSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { home, json, postern, ROOT, start, startDev, text, write } from "./command.ts";

const isListening = (url: string) => fetch(url).then(Boolean, () => false);

test("an instance keeps its accounts and data across a restart on another port", async () => {
  write("cards/demo.YML", "name: second\nprotocol: sandbox\npolicy: {default_effect: allow}\n");
  const first = await startDev("kept", "--cards", "cards");
  expect(first.members.map(({ email, role }) => [email, role])).toEqual([
    ["admin@example.test", "admin"],
    ["approver@example.test", "admin"],
    ["member@example.test", "member"],
  ]);
  const secrets = readdirSync(join(home, "kept")).filter((name) => name.endsWith(".json"));
  expect(secrets.map((name) => statSync(join(home, "kept", name)).mode & 0o777)).toEqual([0o600, 0o600, 0o600]);

  const rival = await postern("dev --data kept --port 0");
  expect(rival).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("Another Postern is using the data folder"),
  });
  await text("--data kept policy mode deny-writes");
  await text("members revoke approver@example.test --data kept");
  const { token } = await json("token --data kept");

  const stopped = await first.stop("SIGINT");
  expect(stopped.status).toBe(0);
  expect(JSON.parse(stopped.stdout).url).toBe(first.url);
  expect(await isListening(first.url)).toBe(false);
  expect((await postern("whoami --data kept")).stderr).toContain("No Postern is running");

  const second = await startDev("kept");
  const moved = first.members.map((member) => ({ ...member, mcpUrl: member.mcpUrl.replace(first.url, second.url) }));
  expect(second.members).toEqual([moved[0], moved[2]]);
  expect((await json("policy show --data kept")).mode).toBe("deny-writes");
  expect(await text("connections list --data kept")).toMatch(/^second +sandbox/m);
  const listed = await fetch(second.members[0].mcpUrl, {
    method: "POST",
    headers: {
      authorization: `Bearer ${token}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }),
  });
  expect(await listed.text()).toContain("sandbox__read_document");
  expect((await second.stop("SIGTERM")).status).toBe(0);

  rmSync(join(home, "kept/keys.json"));
  const keyless = await postern("dev --data kept --port 0");
  expect(keyless).toMatchObject({ status: 1, stderr: expect.stringContaining("keys.json is missing") });
});

test("npm start prints the accounts and a first call that works, and a signal to npm ends everything", async () => {
  const npm = start(["--port", "0", "--data", "by-npm"], {
    command: ["npm", "--prefix", ROOT, "--silent", "start", "--"],
  });
  const welcome = await npm.until("stdout", /openapi\.json/);
  const [url = ""] = /http:\/\/127\.0\.0\.1:\d+/.exec(welcome) ?? [];
  expect(welcome).toMatch(/^member@example\.test +member +[0-9a-f]{20} +http:\S+\/mcp\/\S+$/m);
  expect(welcome).toContain(`claude mcp add --transport http postern ${url}/mcp/`);
  expect(await isListening(`${url}/api/v1/openapi.json`)).toBe(true);
  const [, firstCall = ""] = /postern -- (.*)/.exec(welcome) ?? [];
  expect(await text(firstCall.replaceAll("'", ""))).toContain("tickets");

  expect((await npm.stop("SIGTERM")).status).toBe(0);
  expect(await isListening(url)).toBe(false);
});

test("killing the command outright leaves nothing running", async () => {
  const command = [process.execPath, join(ROOT, "scripts/postern.mjs")];
  const dev = start(["dev", "--data", "killed", "--port", "0", "--json"], { command });
  const { url } = JSON.parse(await dev.until("stdout", /\n/));
  await dev.stop("SIGKILL");
  expect(await isListening(url)).toBe(false);
});

test("a port in use is named", async () => {
  const server = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  const refused = await postern(`dev --data busy --port ${port}`);
  expect(refused).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining(`Port ${port} is in use`) });
});

test("a bad card stops the start", async () => {
  write("bad/card.yaml", "name: bad\nprotocol: sandbox\ncolour: red\n");
  const refused = await postern("dev --data bad-cards --port 0 --cards bad");
  expect(refused).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringContaining("bad/card.yaml:3: colour: "),
  });
});
