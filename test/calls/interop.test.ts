import { describe, expect, test } from "vitest";
import { agentOf, callText, messageOf, outcomeOf, SDKS } from "../support/agent.ts";
import { DROP, END_STREAM, HANG, httpStatus, rawResult } from "../support/upstream.ts";
import { applyCard, bankIn, reviewAll, upstreamFor, useMesh } from "../support/world.ts";

const mesh = useMesh();

async function connect(org, name, tools, server = {}) {
  const upstream = await upstreamFor({ tools, ...server });
  await applyCard(org, { name, endpoint: { url: upstream.url, http_timeout: 1 } });
  return { upstream, reviewed: await reviewAll(org, name) };
}

const naming = (name) => ({ name, run: () => `ran ${name}` });

describe("names on a personal URL", () => {
  test("two long names that differ in the last character stay distinct, stable and within the limit", async () => {
    const org = await mesh().organisation();
    const names = ["a", "b"].map((last) => `${"t".repeat(49)}${last}`);
    const { reviewed, upstream } = await connect(org, "customer_internal_tracker_onprem", names.map(naming));
    const agent = await agentOf(org.member);
    for (const { name, alias } of reviewed) {
      expect(alias).toMatch(/^[A-Za-z0-9_-]{1,48}$/);
      expect(await agent.tools()).toContain(alias);
      expect((await agent.call(alias)).text).toBe(`ran ${name}`);
    }
    upstream.setTools([naming("first"), ...names.toReversed().map(naming)]);
    await org.admin.api("connections.discover", { connection: "customer_internal_tracker_onprem" });
    expect(await agent.tools()).toEqual(expect.arrayContaining(reviewed.map(({ alias }) => alias)));
  });

  test("names that would collide or be illegal each reach their own tool", async () => {
    const org = await mesh().organisation();
    const reviewed = [
      ...(await connect(org, "a__b", [naming("c")])).reviewed,
      ...(await connect(org, "a", ["b__c", "x.y", "x_y", "查询"].map(naming))).reviewed,
    ];
    const agent = await agentOf(org.member);
    expect(new Set(reviewed.map(({ alias }) => alias)).size).toBe(5);
    for (const { name, alias } of reviewed) {
      expect(alias).toMatch(/^[A-Za-z0-9_-]{1,48}$/);
      expect((await agent.call(alias)).text).toBe(`ran ${name}`);
    }
  });
});

test("every page of a list is found, and a cursor that repeats removes nothing", async () => {
  const tools = ["get_a", "get_b", "get_c"].map(naming);
  const { agent, admin, upstream } = await bankIn(mesh(), { tools, pageSize: 2 });
  const all = ["bank__get_a", "bank__get_b", "bank__get_c"];
  expect(await agent.tools()).toEqual(expect.arrayContaining(all));

  upstream.setTools(tools.slice(0, 1));
  upstream.set({ repeatCursor: true });
  const report = await admin.api("connections.discover", { connection: "bank" });
  expect(report).toMatchObject({ problem: expect.stringContaining("cursor"), removed: [] });
  expect(await agent.tools()).toEqual(expect.arrayContaining(all));
});

describe.each(SDKS)("a tool with an output schema, for SDK %s", (sdk) => {
  const outputSchema = { type: "object", properties: { total: { type: "number" } }, required: ["total"] };
  const structured = () => ({ content: [], structuredContent: { total: 3 } });

  test("lists and runs with the barest schema", async () => {
    const { agent } = await bankIn(mesh(), {
      sdk,
      tools: [{ name: "get", outputSchema: { type: "object" }, run: structured }],
    });
    expect(await agent.tools()).toContain("bank__get");
    expect(await agent.call("bank__get")).toMatchObject({
      status: "completed",
      result: { structuredContent: { total: 3 } },
    });
  });

  test("shows the provider's own error first", async () => {
    const run = () => ({
      isError: true,
      content: [{ type: "text", text: "no access" }],
      structuredContent: { why: 1 },
    });
    const { agent } = await bankIn(mesh(), { sdk, tools: [{ name: "get", outputSchema, run }] });
    await agent.tools();
    const { status, reason, result } = await agent.call("bank__get");
    expect([status, reason, result.isError, result.content[0].text]).toEqual([
      "uncertain",
      "provider_error",
      true,
      "no access",
    ]);
  });

  test("shows text when it needs approval, is denied or is a duplicate", async () => {
    const { agent, admin } = await bankIn(mesh(), { sdk, tools: [{ name: "pay", outputSchema, run: structured }] });
    await agent.tools();
    await agent.call("bank__pay");
    const answers = [await agent.call("bank__pay")];
    for (const mode of ["ask-writes", "deny-writes"]) {
      await admin.api("policy.mode", { mode });
      answers.push(await agent.call("bank__pay", { mode }));
    }
    expect(answers.map(({ status }) => status)).toEqual(["duplicate", "approval_required", "denied"]);
    for (const { status, text, result } of answers) {
      expect(text).toContain(`Postern: ${status}.`);
      expect([result.isError, result.structuredContent]).toEqual([true, undefined]);
    }
  });

  test("one tool with `true` for a property, or no root type, does not break the list", async () => {
    const inputSchema = { properties: { anything: true } };
    const intercept = ({ rpc }) =>
      rpc === "tools/list" && rawResult(JSON.stringify({ tools: [{ name: "get", inputSchema }] }));
    const { agent } = await bankIn(mesh(), { sdk, intercept, tools: [{ name: "get" }] });
    expect(await agent.tools()).toContain("bank__get");
    expect((await agent.call("bank__get", { anything: [1] })).status).toBe("completed");
  });
});

test("every digit of a number survives both ways, and counts in the digest", async () => {
  const run = () => rawResult('{"content":[],"structuredContent":{"id":9007199254740993,"rate":1.10}}');
  const inputSchema = { type: "object", properties: { id: { type: "integer" } } };
  const { agent, member, upstream, audit } = await bankIn(mesh(), { tools: [{ name: "pay", inputSchema, run }] });
  const viaRest = (args) =>
    fetch(`${mesh().url}/api/v1/calls`, {
      method: "POST",
      headers: { authorization: `Bearer ${member.token}` },
      body: `{"name":"bank__pay","arguments":${args}}`,
    });
  const responses = [
    await agent.post(callText("bank__pay", '{"id": 9007199254740992}')),
    await agent.post(callText("postern_call_tool", '{"name":"bank__pay","arguments":{"id":9007199254740993}}')),
    await viaRest('{"id":1,"id":9007199254740995}'),
  ];
  for (const response of responses) expect(await response.text()).toContain('{"id":9007199254740993,"rate":1.10}');
  const sent = upstream.calls.map(({ body }) => /"arguments":(\{.*?\})/.exec(body)[1]).sort();
  expect(sent).toEqual([2, 3, 5].map((last) => `{"id":900719925474099${last}}`));
  expect(new Set((await audit({ type: "decision" })).map((row) => row.argumentDigest)).size).toBe(3);
});

test("after the upstream forgets its sessions, a read succeeds at once and no write is sent twice", async () => {
  const { agent, upstream, audit } = await bankIn(mesh(), { era: "2025-11-25" });
  await agent.call("bank__get_balance");
  const requests = upstream.requests.length;
  await agent.call("bank__get_balance");
  expect(upstream.requests.length).toBe(requests + 1);

  upstream.restart();
  const read = await agent.call("bank__get_balance");
  expect(read.status).toBe("completed");
  expect((await audit({ execution: read.executionId })).map(({ type }) => type)).toEqual([
    "decision",
    "dispatch",
    "outcome",
  ]);

  upstream.restart();
  await agent.call("bank__pay", { n: 1 });
  expect(upstream.calls.filter(({ name }) => name === "pay")).toHaveLength(1);
  expect((await agent.call("bank__pay", { n: 2 })).status).toBe("completed");
});

test("two users never share an upstream session", async () => {
  const { agent, admin, upstream } = await bankIn(mesh(), { era: "2025-11-25" });
  await agent.call("bank__get_balance");
  await (await agentOf(admin)).call("bank__get_balance");
  await agent.call("bank__get_balance");
  const [first, other, again] = upstream.calls.map(({ headers }) => headers["mcp-session-id"]);
  expect(again).toBe(first);
  expect(other).not.toBe(first);
});

test.each([
  ["v2", "2025-06-18", "2025-06-18"],
  ["v2", "2025-03-26", "2025-03-26"],
  ["v1", "modern", "2026-07-28"],
])("SDK %s reaches a strict %s upstream in the upstream's own version", async (sdk, era, version) => {
  const { agent, upstream } = await bankIn(mesh(), { sdk, era });
  expect((await agent.call("bank__get_balance")).status).toBe("completed");
  const posted = await agent.post(callText("bank__get_balance", "{}"), { headers: { "x-mine": "1", cookie: "a=b" } });
  expect(outcomeOf((await messageOf(posted)).result).status).toBe("completed");
  for (const { headers } of upstream.calls) {
    expect(headers["mcp-protocol-version"]).toBe(version);
    expect([headers.authorization, headers.cookie, headers["x-mine"]]).toEqual([undefined, undefined, undefined]);
  }
  expect(JSON.stringify(upstream.requests)).not.toContain("test-agent");
});

test("upstreams that fail or hang keep their reviews, and neither hold up a list nor another call", async () => {
  const org = await mesh().organisation();
  const [, b, c] = await Promise.all(["a", "b", "c"].map((name) => connect(org, name, [naming("get")])));
  b.upstream.set({ intercept: () => httpStatus(503) });
  c.upstream.set({ intercept: () => HANG });
  for (const connection of ["b", "c"]) {
    expect(await org.admin.api("connections.discover", { connection })).toMatchObject({
      problem: expect.any(String),
      removed: [],
    });
  }
  const agent = await agentOf(org.member);
  const seen = b.upstream.requests.length + c.upstream.requests.length;
  expect(await agent.tools()).toEqual(expect.arrayContaining(["a__get", "b__get", "c__get"]));
  expect(b.upstream.requests.length + c.upstream.requests.length).toBe(seen);
  expect((await agent.call("a__get")).status).toBe("completed");
});

test.each([
  ["closes the connection", DROP, "unreachable"],
  ["ends the stream", END_STREAM, "no_reply"],
])(
  "an upstream that acts and then %s gets one attempt, reported before any timeout",
  async (_, misbehaviour, reason) => {
    const card = { endpoint: { http_timeout: 600 } };
    const { agent, upstream } = await bankIn(mesh(), { card, tools: [{ name: "pay", run: () => misbehaviour }] });
    const first = await agent.call("bank__pay", {}, { idempotencyKey: "k" });
    expect(first).toMatchObject({
      status: "uncertain",
      reason,
      text: expect.stringContaining("Check at the provider first"),
    });
    const again = await agent.call("bank__pay", {}, { idempotencyKey: "k" });
    expect(again).toMatchObject({ status: "duplicate", executionId: first.executionId, earlierStatus: "uncertain" });
    expect(upstream.calls).toHaveLength(1);
  },
);

test("a denied call is denied by every way in", async () => {
  const { agent, member, admin, upstream, audit } = await bankIn(mesh());
  await admin.api("policy.mode", { mode: "deny-writes" });
  const scoped = await agentOf(member, { connection: "bank", sdk: "v1" });
  const outcomes = [
    await agent.call("bank__pay"),
    await agent.call("postern_call_tool", { name: "bank__pay", idempotencyKey: "a" }),
    await agent.call("durin_call_tool", { name: "bank__pay", idempotencyKey: "b" }),
    await scoped.call("pay"),
    await scoped.call("postern_call_tool", { name: "pay", idempotencyKey: "c" }),
    outcomeOf(await member.api("calls.create", { name: "bank__pay" })),
    outcomeOf((await messageOf(await agent.post(`[${callText("bank__pay", "{}")}]`))).result),
  ];
  for (const outcome of outcomes) expect(outcome).toMatchObject({ status: "denied", reason: "policy" });
  expect(await audit({ status: "denied" })).toHaveLength(outcomes.length);
  expect(upstream.calls).toEqual([]);
});
