import { describe, expect, test } from "vitest";
import { agentOf } from "../support/agent.ts";
import { useMesh } from "../support/world.ts";
import { startAgent } from "./a2a-agent.ts";
import { TOKEN, useConnections } from "./connected.ts";
import { never, serve } from "./server.ts";

const connect = useConnections(useMesh());
const echo = (text, act) => act.reply([{ text }]);
const posts = (agent) => agent.requests.filter(({ method }) => method === "POST");
const rpcs = (agent) => posts(agent).map(({ body }) => JSON.parse(body).method);
const answering = (agent, answer) => {
  agent.intercept = (request, response, next) => (request.method === "POST" ? answer(request, response, next) : next());
};

describe.each([
  ["1.0", "JSONRPC"],
  ["1.0", "HTTP+JSON"],
  ["0.3", "JSONRPC"],
  ["0.3", "HTTP+JSON"],
])("A2A %s over %s", (version, transport) => {
  test("a card under a path is found, and its agent asks for input and then gives artifacts", async () => {
    const agent = await startAgent({
      version,
      transport,
      run(text, act) {
        act.start();
        if (text === "Translate this") return act.status("input-required", "Into which language?");
        const image = { raw: "iVBORw==", mediaType: "image/png" };
        act.artifact([{ text: "Bonjour" }, { data: { words: 1 } }, image, { url: `${agent.url}/file.pdf` }]);
        act.status("completed");
      },
    });
    const { call, uriOf, connection } = await connect("a2a", { url: agent.url });
    expect(await uriOf("translate")).toBe(`driver://a2a/${connection}/agents/translate#invoke`);

    const asked = await call("translate", { message: "Translate this" });
    const { state, taskId, contextId } = asked.result.structuredContent;
    expect([state, taskId]).toEqual(["input-required", agent.runs[0].taskId]);
    expect(asked.text).toMatch(new RegExp(`^Into which language\\?\n.*${taskId}`));

    const { status, result } = await call("translate", { message: "French", taskId, contextId });
    expect(status).toBe("completed");
    expect(agent.runs[1]).toEqual({ text: "French", taskId, contextId });
    expect(result.structuredContent).toMatchObject({ state: "completed", text: "Bonjour", data: [{ words: 1 }] });
    expect(result.content).toMatchObject([
      { type: "text", text: "Bonjour" },
      { type: "text", text: '{"words":1}' },
      { type: "image", data: "iVBORw==" },
      { type: "resource_link", uri: `${agent.url}/file.pdf` },
    ]);
    expect(posts(agent).map(({ headers }) => headers["a2a-version"])).toEqual([version, version]);
    expect(agent.requests).toHaveLength(3);
  });

  test("a task that is still running is followed to its end", async () => {
    const polled = Promise.withResolvers();
    const agent = await startAgent({
      version,
      transport,
      async run(_text, act) {
        act.start();
        await polled.promise;
        act.artifact([{ text: "Done" }]);
        act.status("completed");
      },
    });
    const { call } = await connect("a2a", { url: agent.url });
    let polls = 0;
    agent.intercept = ({ body }, response, next) => {
      const configuration = (body?.params ?? body)?.configuration;
      if (configuration) Object.assign(configuration, { returnImmediately: true, blocking: false });
      else if (++polls === 1) return response.sendStatus(503);
      if (polls === 3) polled.resolve();
      next();
    };
    expect(await call("translate", { message: "Go" })).toMatchObject({ status: "completed", text: "Done" });
    expect(polls).toBeGreaterThanOrEqual(3);
    expect(agent.runs).toHaveLength(1);
  });
});

test.each([
  ["1.0", '{"message":{"messageId":"m","role":"ROLE_AGENT","parts":[{"data":DATA}]}}'],
  ["0.3", '{"kind":"message","messageId":"m","role":"agent","parts":[{"kind":"data","data":DATA}]}'],
])("A2A %s keeps every digit, both ways", async (version, reply) => {
  const data = '{"id":9007199254740993,"price":1.10}';
  const agent = await startAgent({ version, run: echo });
  const { call } = await connect("a2a", { url: agent.url });
  answering(agent, ({ body }, response) =>
    response.type("json").send(`{"jsonrpc":"2.0","id":${body.id},"result":${reply.replace("DATA", data)}}`),
  );
  const { text, raw } = await call("translate", `{"message":"","data":${data}}`);
  expect(posts(agent)[0].body).toContain(`"data":${data}`);
  expect(text).toBe(data);
  expect(raw).toContain(`"data":[${data}]`);
});

test("a failed task, an error and a strange answer each end the call after one attempt", async () => {
  const agent = await startAgent({ run: (_text, act) => [act.start(), act.status("failed", "No dictionary")] });
  const { call } = await connect("a2a", { url: agent.url });
  const ends = async (reason, text) =>
    expect(await call("translate", { message: "Go" })).toMatchObject({
      status: "uncertain",
      reason,
      text: expect.stringContaining(text),
    });
  await ends("provider_error", "No dictionary");
  answering(agent, ({ body: { id } }, response) =>
    response.json({ jsonrpc: "2.0", id, error: { code: -32001, message: "No such task" } }),
  );
  await ends("provider_error", "error -32001. No such task");
  answering(agent, (_request, response) => response.sendStatus(401));
  await ends("provider_error", "HTTP 401");
  answering(agent, (_request, response) => response.redirect(307, "/elsewhere"));
  await ends("provider_error", "does not follow redirects");
  answering(agent, (_request, response) => response.send("<html>"));
  await ends("bad_reply", "not an A2A message or task");
  expect(rpcs(agent)).toEqual(Array(5).fill("SendMessage"));
});

test("a client that follows a task sees its progress, and can cancel it", async () => {
  const agent = await startAgent({ run: (_text, act) => never(act.start(), act.status("working", "Halfway")) });
  const { member, connection } = await connect("a2a", { url: agent.url });
  const { client } = await agentOf(member, { connection });
  const giveUp = new AbortController();
  const onprogress = ({ message }) => message === "Halfway" && giveUp.abort();
  const calling = client.callTool(
    { name: "translate", arguments: { message: "Go" } },
    { onprogress, signal: giveUp.signal, timeout: 20_000 },
  );
  await calling.catch(() => {});
  expect(giveUp.signal.aborted).toBe(true);
  await expect.poll(() => rpcs(agent), { timeout: 20_000 }).toContain("CancelTask");
  expect(agent.runs).toHaveLength(1);
});

test("an interface on another origin is called, and a change to its address is drift", async () => {
  const [agent, other, host] = [await startAgent({ run: echo }), await startAgent({ run: echo }), await serve()];
  let card = agent.card;
  host.app.get("/card.json", (_request, response) => response.json(card));
  const { call, discover, lastAudit } = await connect("a2a", { url: `${host.url}/card.json` });
  card = other.card;
  expect(await call("translate", { message: "Hi" })).toMatchObject({ status: "completed", text: "Hi" });
  expect((await discover()).changed).toEqual(["translate"]);
  expect(await call("translate", { message: "Hi" })).toMatchObject({ status: "denied", reason: "definition_changed" });
  expect(await lastAudit()).toMatchObject({ reason: "definition_changed" });
  expect([agent.runs.length, other.requests.length]).toEqual([1, 0]);
});

test("api_url replaces an address that the agent only knows itself by", async () => {
  const agent = await startAgent({ run: echo });
  agent.card.supportedInterfaces[0].url = "http://agent.invalid/agents/translator/v";
  const { report, call, apply, review } = await connect("a2a", { url: agent.url }, { token: true });
  expect(report.skipped).toMatchObject([{ name: "translate", reason: expect.stringContaining("https://") }]);
  await apply({ api_url: new URL(agent.url).origin });
  await review();
  expect((await call("translate", { message: "Hi" })).status).toBe("completed");
  expect(posts(agent)[0].headers.authorization).toBe(`Bearer ${TOKEN}`);
});

test("a card that cannot be used says why, and removes nothing", async () => {
  const agent = await startAgent({ run: echo });
  agent.card.skills.push({ id: "twin" }, { id: "twin" }, { name: "No id" });
  const { report, discover } = await connect("a2a", { url: agent.url });
  expect(report.skipped.map(({ name }) => name)).toEqual(["(skill 4)", "twin"]);
  const fails = async (problem) =>
    expect(await discover()).toMatchObject({ problem: expect.stringContaining(problem), removed: [] });
  agent.card.supportedInterfaces[0].protocolBinding = "GRPC";
  await fails("no JSON-RPC or HTTP+JSON interface");
  agent.card.name = 7;
  await fails("name is missing or malformed");
  agent.intercept = (_request, response) => response.sendStatus(404);
  await fails("No agent card was found");
});
