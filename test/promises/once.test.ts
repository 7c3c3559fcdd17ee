import { afterEach, describe, expect, test, vi } from "vitest";
import { signEnvelope } from "#envelope/envelope";
import { agentOf } from "../support/agent.ts";
import { askBroker } from "../support/probe.ts";
import { Taps } from "../support/taps.ts";
import { HANG } from "../support/upstream.ts";
import { BEARER_CARD, bankIn, reviewAll, useMesh } from "../support/world.ts";

const taps = new Taps();
const mesh = useMesh(taps);
afterEach(taps.clear);

const KEY = { idempotencyKey: "k" };
const INTENT = { at: "runtime.TENANT", has: "insert into executions" };
const OUTCOME = { at: "runtime.TENANT", has: "outcome" };
const DISPATCH = { at: "runtime.BROKER", method: "dispatch" };
const CLAIM = { at: "broker.TENANT", has: "insert into claims" };
const tally = (answers) =>
  Object.fromEntries([...Map.groupBy(answers, ({ status }) => status)].map(([status, all]) => [status, all.length]));

describe("no capability is invoked without a durable record of the intent", () => {
  test("the intent is in D1 when the upstream is reached", async () => {
    let seen = [];
    const run = async () => {
      seen = await world.audit({ type: "decision" });
      return "paid";
    };
    const world = await bankIn(mesh(), { tools: [{ name: "pay", run }] });
    const { executionId } = await world.agent.call("bank__pay");
    expect(seen).toMatchObject([
      { decision: "allow", execution: executionId, capability: "driver://mcp/bank/tools/pay#invoke" },
    ]);
  });

  test.each(["bank__pay", "bank__get_balance"])("%s is denied when its intent cannot be stored", async (tool) => {
    const { agent, upstream, audit } = await bankIn(mesh());
    const fault = taps.fail(INTENT, Number.POSITIVE_INFINITY);
    expect(await agent.call(tool, {}, KEY)).toMatchObject({ status: "denied", reason: "internal_error" });
    fault.stop();
    expect([upstream.calls, await audit({ type: "decision" })]).toEqual([[], []]);
    expect((await agent.call(tool, {}, KEY)).status).toBe("completed");
  });

  test("the broker sends nothing for a request that is well signed but was never recorded", async () => {
    const { agent, upstream, workspace, member } = await bankIn(mesh());
    const held = taps.hold(DISPATCH);
    const call = agent.call("bank__pay", { amount: 1 });
    const request = JSON.parse(JSON.parse((await held.reached).detail)[1]);
    const hop = { from: "runtime", to: "broker", key: mesh().keys.RUNTIME_TO_BROKER_KEY };
    for (const forged of [{ execution: "exe_none" }, { arguments: '{"amount":1000}' }, { access: "read" }]) {
      const body = JSON.stringify({ ...request, ...forged });
      const envelope = await signEnvelope(
        hop,
        { workspace, user: member.user, client: "personal-token", operation: "dispatch" },
        body,
      );
      const answer = await askBroker(mesh(), "dispatch", envelope, body);
      expect([answer.sent, answer.refusal.reason]).toEqual([false, "no_intent"]);
    }
    held.release();
    expect((await call).status).toBe("completed");
    expect(upstream.calls.map((sent) => sent.arguments)).toEqual([{ amount: 1 }]);
  });
});

describe("one allowed write makes at most one attempt", () => {
  test.each([
    ["with a key", KEY],
    ["with no key", undefined],
  ])("50 identical writes at once, %s", async (_, control) => {
    const { agent, upstream } = await bankIn(mesh());
    const answers = await Promise.all(Array.from({ length: 50 }, () => agent.call("bank__pay", { to: "a" }, control)));
    expect(tally(answers)).toEqual({ completed: 1, duplicate: 49 });
    expect(new Set(answers.map(({ executionId }) => executionId)).size).toBe(1);
    expect(upstream.calls).toHaveLength(1);
  });

  test.each(["bank__pay", "bank__get_balance"])("a replayed broker request for %s sends nothing", async (tool) => {
    const gate = Promise.withResolvers();
    const run = () => gate.promise;
    const { agent, upstream } = await bankIn(mesh(), {
      tools: [
        { name: "pay", run },
        { name: "get_balance", run },
      ],
    });
    const held = taps.hold(DISPATCH);
    const call = agent.call(tool);
    const [envelope, body] = JSON.parse((await held.reached).detail);
    held.release();
    await vi.waitFor(() => expect(upstream.calls).toHaveLength(1), 10_000);

    const replay = async () => {
      const { sent, refusal } = await askBroker(mesh(), "dispatch", envelope, body);
      return [sent, refusal.reason];
    };
    expect(await replay()).toEqual([false, "claim_lost"]);
    gate.resolve("done");
    expect((await call).status).toBe("completed");
    expect(await replay()).toEqual([false, "no_intent"]);
    expect(upstream.calls).toHaveLength(1);
  });

  test.each([
    ["the intent fails once", { ...INTENT }, "completed", "duplicate"],
    ["the intent commits unanswered", { ...INTENT, phase: "after" }, "completed", "duplicate"],
    ["the broker is not reached", { ...DISPATCH }, "not_sent", "completed"],
    ["the broker's answer is lost", { ...DISPATCH, phase: "after" }, "uncertain", "duplicate"],
    ["the broker cannot read", { at: "broker.TENANT" }, "not_sent", "completed"],
    ["the claim fails", { ...CLAIM }, "not_sent", "completed"],
    ["the outcome fails once", { ...OUTCOME }, "completed", "duplicate"],
    ["the outcome commits unanswered", { ...OUTCOME, phase: "after" }, "completed", "duplicate"],
    [
      "the runtime's answer is lost",
      { at: "gateway.WORKSPACES", phase: "after", has: "agent.call" },
      "uncertain",
      "duplicate",
    ],
  ])("when %s, a retry leaves exactly one attempt", async (_, step, first, second) => {
    const { agent, upstream, audit } = await bankIn(mesh());
    const fault = taps.fail(step);
    const answers = [await agent.call("bank__pay", {}, KEY), await agent.call("bank__pay", {}, KEY)];
    expect([fault.count, ...answers.map(({ status }) => status)]).toEqual([1, first, second]);
    expect(upstream.calls).toHaveLength(1);
    const allowed = (await audit({ type: "decision" })).filter(({ decision }) => decision === "allow");
    expect((await audit({ type: "outcome" })).map(({ execution }) => execution)).toEqual(
      allowed.map(({ execution }) => execution),
    );
  });

  test("a broker whose claim goes unanswered sends nothing", async () => {
    const { agent, upstream } = await bankIn(mesh());
    taps.fail({ ...CLAIM, phase: "after" });
    expect(await agent.call("bank__pay", {}, KEY)).toMatchObject({ status: "uncertain", reason: "claim_lost" });
    expect(upstream.calls).toEqual([]);
  });

  test("a broker that wakes after the runtime said not_sent cannot send", async () => {
    const { agent, upstream } = await bankIn(mesh(), { card: { endpoint: { http_timeout: 1 } } });
    const [held, answered] = [taps.hold(CLAIM), taps.hold({ ...DISPATCH, phase: "after" })];
    expect(await agent.call("bank__pay", {}, KEY)).toMatchObject({ status: "not_sent", reason: "timeout" });
    held.release();
    await answered.reached;
    answered.release();
    expect(upstream.calls).toEqual([]);
  });

  test("an answer that comes after the runtime stopped waiting is appended", async () => {
    const { agent, audit } = await bankIn(mesh(), { card: { endpoint: { http_timeout: 1 } } });
    const held = taps.hold({ ...DISPATCH, phase: "after" });
    expect((await agent.call("bank__pay")).status).toBe("uncertain");
    held.release();
    const both = [{ status: "uncertain" }, { status: "completed", detail: { late: true } }];
    await vi.waitFor(async () => expect(await audit({ type: "outcome" })).toMatchObject(both), 10_000);
  });

  test("no result is released before its outcome is stored", async () => {
    const { agent, audit } = await bankIn(mesh(), { tools: [{ name: "pay", run: () => "the receipt" }] });
    const fault = taps.fail(OUTCOME, Number.POSITIVE_INFINITY);
    const answer = await agent.call("bank__pay");
    expect([answer.status, answer.text.includes("the receipt")]).toEqual(["uncertain", false]);
    fault.stop();
    await vi.waitFor(
      async () => expect(await audit({ type: "outcome" })).toMatchObject([{ status: "completed" }]),
      10_000,
    );
  });

  test("a write left open by a crash is closed as uncertain, and stays a duplicate", async () => {
    const { agent, upstream, audit, member } = await bankIn(mesh(), { tools: [{ name: "pay", run: () => HANG }] });
    const lost = agent.call("bank__pay", {}, KEY).catch(() => "lost");
    await vi.waitFor(() => expect(upstream.calls).toHaveLength(1), 10_000);
    await taps.clock.advance(mesh(), 120_000);
    expect(await lost).toBe("lost");
    await vi.waitFor(
      async () =>
        expect(await audit({ type: "outcome" })).toMatchObject([{ status: "uncertain", reason: "interrupted" }]),
      10_000,
    );
    const again = await agentOf(member);
    for (const control of [KEY, undefined]) {
      expect(await again.call("bank__pay", {}, control)).toMatchObject({
        status: "duplicate",
        earlierStatus: "uncertain",
      });
    }
    expect(upstream.calls).toHaveLength(1);
  });
});

const CHANGES = {
  "the mode": ({ admin }) => admin.api("policy.mode", { mode: "deny-writes" }),
  "the card": ({ edit }) => edit({ policy: { default_effect: "ask" } }),
  "the membership": ({ admin, member }) => admin.api("members.revoke", { email: member.email }),
  "the token": ({ member, agent }) => member.api("tokens.revoke", { id: agent.id }),
  "the review": ({ admin }) => admin.api("tools.withdraw", { connection: "bank", tool: "pay" }),
  "the credential": ({ admin }) =>
    admin.api("secrets.set", { ref: "mcp/bank", field: "token", value: "second-secret" }),
  "the definition": ({ admin, upstream }) => {
    upstream.setTools([{ name: "pay", description: "Pays twice" }]);
    return admin.api("connections.discover", { connection: "bank" });
  },
};

describe.each([
  ["between the intent and the broker", DISPATCH],
  ["between the broker's check and its claim", CLAIM],
])("a change %s stops the write", (_, step) => {
  test.each(Object.keys(CHANGES))("of %s", async (what) => {
    const world = await bankIn(mesh());
    await world.edit(BEARER_CARD);
    await world.admin.api("secrets.set", { ref: "mcp/bank", field: "token", value: "first-secret" });
    await reviewAll(world.org, "bank");
    const held = taps.hold(step);
    const call = world.agent.call("bank__pay");
    await held.reached;
    await CHANGES[what](world);
    held.release();
    expect((await call).status).toBe("not_sent");
    expect(await world.audit({ type: "outcome" })).toMatchObject([{ status: "not_sent" }]);
    expect(world.upstream.calls).toEqual([]);
  });
});

test("after not_sent, the same key and approval work again", async () => {
  const { agent, admin, upstream } = await bankIn(mesh(), { card: { policy: { default_effect: "ask" } } });
  const { approvalId } = await agent.call("bank__pay", {}, KEY);
  await admin.api("approvals.decide", { id: approvalId, choice: "once" });
  taps.fail(DISPATCH);
  const statuses = [];
  for (let turn = 0; turn < 3; turn++)
    statuses.push((await agent.call("bank__pay", {}, { ...KEY, approvalId })).status);
  expect(statuses).toEqual(["not_sent", "completed", "duplicate"]);
  expect(upstream.calls).toHaveLength(1);
});
