import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, describe, expect, test, vi } from "vitest";
import { agentOf, callText } from "../support/agent.ts";
import { Taps } from "../support/taps.ts";
import { DROP, httpStatus } from "../support/upstream.ts";
import { BEARER_CARD, bankIn, refusalOf, useMesh } from "../support/world.ts";

const taps = new Taps();
const mesh = useMesh(taps);
afterEach(taps.clear);

const KEY = { idempotencyKey: "k" };
const MINUTE = 60_000;

const later = (milliseconds) => taps.clock.advance(mesh(), milliseconds);

describe("with a key", () => {
  test("key order and spacing do not matter, and other arguments or another tool conflict", async () => {
    const { agent, upstream } = await bankIn(mesh());
    const { executionId } = await agent.call("bank__pay", { a: 1, b: 2 }, KEY);
    const earlier = { executionId, earlierStatus: "completed" };
    expect(
      await agent.call("postern_call_tool", { name: "bank__pay", arguments: { b: 2, a: 1 }, ...KEY }),
    ).toMatchObject({ status: "duplicate", ...earlier });
    const _meta = { "io.durin/control": KEY };
    expect(
      (await agent.client.callTool({ name: "bank__pay", arguments: { a: 2 }, _meta }))._meta["postern/outcome"],
    ).toMatchObject({ status: "conflict", reason: "key_reused", ...earlier });
    expect((await agent.call("bank__get_balance", { a: 1, b: 2 }, KEY)).status).toBe("conflict");
    expect(upstream.calls).toHaveLength(1);
  });

  test("a key belongs to one user, and a repeat is decided again first", async () => {
    const { agent, admin } = await bankIn(mesh());
    const { executionId } = await agent.call("bank__pay", {}, KEY);
    expect((await (await agentOf(admin)).call("bank__pay", {}, KEY)).status).toBe("completed");
    await admin.api("policy.mode", { mode: "deny-writes" });
    expect(await agent.call("bank__pay", {}, KEY)).toMatchObject({
      status: "denied",
      executionId,
      earlierStatus: "completed",
    });
  });

  test("another credential conflicts", async () => {
    const { agent, admin, edit } = await bankIn(mesh());
    await edit(BEARER_CARD);
    const store = (value) => admin.api("secrets.set", { ref: "mcp/bank", field: "token", value });
    await store("first-secret");
    await agent.call("bank__pay", {}, KEY);
    await store("second-secret");
    expect(await agent.call("bank__pay", {}, KEY)).toMatchObject({ status: "conflict", reason: "key_reused" });
  });
});

describe("with no key", () => {
  test("reads are never held back, and a write is repeated on purpose with a new key", async () => {
    const { agent, upstream } = await bankIn(mesh());
    for (const tool of ["bank__get_balance", "bank__get_balance", "bank__pay"])
      expect((await agent.call(tool)).status).toBe("completed");
    expect(await agent.call("bank__pay")).toMatchObject({
      status: "duplicate",
      text: expect.stringContaining("postern_call_tool"),
    });
    expect((await agent.call("postern_call_tool", { name: "bank__pay", ...KEY })).status).toBe("completed");
    expect(upstream.calls).toHaveLength(4);
  });

  test.each([
    ["an isError result", () => ({ isError: true, content: [] }), "uncertain"],
    ["a 4xx", () => httpStatus(422, "no such account"), "uncertain"],
    ["a 5xx", () => httpStatus(502), "duplicate"],
  ])("after %s, the same write is %s", async (_, run, status) => {
    const { agent } = await bankIn(mesh(), { tools: [{ name: "pay", run }] });
    expect([(await agent.call("bank__pay")).status, (await agent.call("bank__pay")).status]).toEqual([
      "uncertain",
      status,
    ]);
  });

  test("a reviewer can change the window", async () => {
    const { agent } = await bankIn(mesh(), { reviews: { pay: { duplicate_windows: { delivered_seconds: 0 } } } });
    await agent.call("bank__pay");
    await vi.waitFor(async () => expect((await agent.call("bank__pay")).status).toBe("completed"), 10_000);
  });
});

test("a delivered write is held for a minute, a lost one for 15, and a key for 30 days", async () => {
  const gate = Promise.withResolvers();
  const tools = [{ name: "pay" }, { name: "drop", run: () => DROP }, { name: "slow", run: () => gate.promise }];
  const { agent, member, upstream, audit } = await bankIn(mesh(), { tools });
  const { token } = await member.api("tokens.create", { lifetimeSeconds: 365 * 86_400 });
  const delivered = taps.hold({ at: "gateway.WORKSPACES", phase: "after", has: "agent.delivered" });
  await agent.call("bank__pay");
  await delivered.reached;
  delivered.release();
  await agent.call("bank__drop");
  await agent.call("bank__pay", { keyed: true }, KEY);

  // One client hangs up, and a 2025-era one gives up while leaving its stream open.
  const hangUp = new AbortController();
  const hungUp = agent
    .post(callText("bank__slow", '{"n":1}'), { signal: hangUp.signal })
    .then((response) => response.text())
    .catch(() => {});
  const gaveUp = agent.post(callText("bank__slow", '{"n":2}', 7)).then((response) => response.text());
  await vi.waitFor(() => expect(upstream.calls).toHaveLength(5), 10_000);
  const cancelled = taps.hold({ at: "gateway.WORKSPACES", phase: "after", has: "agent.cancelled" });
  hangUp.abort();
  await agent.post('{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}');
  await Promise.all([hungUp, cancelled.reached, sleep(200)]);
  cancelled.release();
  gate.resolve("done");
  await gaveUp;
  await vi.waitFor(async () => expect(await audit({ type: "outcome" })).toHaveLength(5), 10_000);
  await sleep(200);

  const statusOf = async (name, args, key = "") => {
    const body = callText("postern_call_tool", `{"name":"bank__${name}","arguments":${args}${key}}`);
    return /"status":"(\w+)"/.exec(
      await (await agent.post(body, { headers: { authorization: `Bearer ${token}` } })).text(),
    )[1];
  };
  const lost = () => Promise.all([statusOf("drop", "{}"), statusOf("slow", '{"n":1}'), statusOf("slow", '{"n":2}')]);
  await later(2 * MINUTE);
  expect([await statusOf("pay", "{}"), ...(await lost())]).toEqual([
    "completed",
    "duplicate",
    "duplicate",
    "duplicate",
  ]);
  await later(14 * MINUTE);
  expect(await lost()).toEqual(["uncertain", "completed", "completed"]);
  await later(30 * 24 * 60 * MINUTE - 20 * MINUTE);
  expect(await statusOf("pay", '{"keyed":true}', ',"idempotencyKey":"k"')).toBe("duplicate");
});

test("an admin appends what they found after an uncertain write", async () => {
  const { agent, admin, audit } = await bankIn(mesh(), { tools: [{ name: "pay" }, { name: "drop", run: () => DROP }] });
  const [done, lost] = [await agent.call("bank__pay"), await agent.call("bank__drop")];
  expect((await refusalOf(admin.api("executions.note", { id: done.executionId, finding: "happened" }))).reason).toBe(
    "not_possible",
  );
  await admin.api("executions.note", { id: lost.executionId, finding: "happened", note: "On the statement" });
  expect((await audit({ execution: lost.executionId })).at(-1).detail).toEqual({
    finding: "happened",
    note: "On the statement",
  });
});
