import { Webhook } from "standardwebhooks";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { startReceiver } from "../support/receiver.ts";
import { bankIn, refusalOf, useMesh } from "../support/world.ts";

const mesh = useMesh();

async function withHook(kind, answer, settings = {}) {
  const [world, receiver] = await Promise.all([bankIn(mesh()), startReceiver(answer)]);
  onTestFinished(receiver.close);
  const { signingSecret } = await world.admin.api(`integrations.${kind}`, { url: `${receiver.url}/hook`, ...settings });
  const verified = () => receiver.requests.map(({ body, headers }) => new Webhook(signingSecret).verify(body, headers));
  return { ...world, receiver, verified };
}

test("the webhook gets signed notices of a request and its decision, again under the same id after a failure", async () => {
  let status = 500;
  const { agent, admin, member, receiver, verified } = await withHook("webhook", () => new Response(null, { status }));
  await admin.api("policy.mode", { mode: "ask-writes" });
  const { approvalId: id, url } = await agent.call("bank__pay", { note: "private words" });
  await vi.waitFor(() => expect(receiver.requests).toHaveLength(1), 10_000);
  status = 204;
  await vi.waitFor(() => expect(receiver.requests).toHaveLength(2), 10_000);
  await admin.api("approvals.decide", { id, choice: "deny" });
  await vi.waitFor(() => expect(receiver.requests).toHaveLength(3), 10_000);

  const requested = { type: "approval.requested", data: { id, url, requester: member.email } };
  expect(verified()).toMatchObject([
    requested,
    requested,
    { type: "approval.ended", data: { state: "denied", decidedBy: admin.email } },
  ]);
  expect(new Set(receiver.requests.map(({ headers }) => headers["webhook-id"])).size).toBe(2);
  expect(JSON.stringify(receiver.requests)).not.toContain("private words");
});

describe("the evaluator", () => {
  const saying =
    (ofArguments, ofResult = "allow") =>
    ({ body }) => ({ decision: JSON.parse(body).type === "evaluate.arguments" ? ofArguments : ofResult });

  test("receives the arguments and then the result, signed", async () => {
    const { agent, verified } = await withHook("evaluator", saying("allow"));
    const { result } = await agent.call("bank__pay", { amount: 5 });
    expect(verified()).toMatchObject([
      { type: "evaluate.arguments", data: { tool: "pay", access: "write", arguments: { amount: 5 } } },
      { type: "evaluate.result", data: { result: { content: result.content } } },
    ]);
  });

  test.each([
    ["allow", saying("deny"), "denied", "evaluator", 0],
    ["allow", saying("ask"), "approval_required", undefined, 0],
    ["allow", saying("allow", "deny"), "uncertain", "result_refused", 1],
    ["ask-writes", saying("allow"), "approval_required", undefined, 0],
    ["deny-writes", saying("allow"), "denied", "policy", 0],
    ["allow", () => new Response(null, { status: 503 }), "denied", "evaluator_unavailable", 0],
    ["allow", () => new Promise(() => {}), "denied", "evaluator_unavailable", 0],
    ["allow", saying("yes"), "denied", "evaluator_unavailable", 0],
    ["allow", saying("allow", "maybe"), "uncertain", "evaluator_unavailable", 1],
  ])("can only tighten, and fails closed (case %#)", async (mode, answer, status, reason, sent) => {
    const { agent, admin, upstream } = await withHook("evaluator", answer, { timeoutSeconds: 1 });
    await admin.api("policy.mode", { mode });
    const called = await agent.call("bank__pay", { echo: "the result" });
    expect([called.status, called.reason, upstream.calls.length]).toEqual([status, reason, sent]);
    expect(called.text).not.toContain('the result"');
  });

  test("what it asks about can be allowed once, and never always", async () => {
    const { agent, admin } = await withHook("evaluator", saying("ask"));
    const { approvalId: id } = await agent.call("bank__pay");
    expect((await refusalOf(admin.api("approvals.decide", { id, choice: "always" }))).reason).toBe("not_possible");
    await admin.api("approvals.decide", { id, choice: "once" });
    expect((await agent.call("bank__pay")).status).toBe("completed");
  });

  test.each([
    ["a policy change", ({ admin }) => admin.api("policy.mode", { mode: "deny-writes" }), "conflict"],
    ["a withdrawn review", ({ admin }) => admin.api("tools.withdraw", { connection: "bank", tool: "pay" }), "conflict"],
    ["the member's revocation", ({ admin, member }) => admin.api("members.revoke", { email: member.email }), "denied"],
    ["the token's revocation", ({ member, agent }) => member.api("tokens.revoke", { id: agent.id }), "conflict"],
  ])("%s is not held up by an evaluation, and stops that call", async (_, change, status) => {
    const [reached, opinion] = [Promise.withResolvers(), Promise.withResolvers()];
    const world = await withHook(
      "evaluator",
      () => {
        reached.resolve();
        return opinion.promise;
      },
      { timeoutSeconds: 30 },
    );
    const call = world.agent.call("bank__pay");
    await reached.promise;
    await change(world);
    opinion.resolve({ decision: "allow" });
    expect((await call).status).toBe(status);
    expect(await world.audit({ type: "decision" })).toMatchObject([{ decision: "deny", status }]);
    expect(world.upstream.calls).toEqual([]);
  });
});
