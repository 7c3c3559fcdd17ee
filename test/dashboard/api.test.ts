import { expect, test } from "vitest";
import { DROP } from "../support/upstream.ts";
import { bankIn, LOOKS_SECRET, refusalOf, useMesh } from "../support/world.ts";

const mesh = useMesh();
const ASK_TO_PAY = { policy: { default_effect: "allow", rules: [{ effect: "ask", target: { name: "pay" } }] } };

test("activity counts each call once, by its decision, and only in its own workspace", async () => {
  const tools = [{ name: "get_balance" }, { name: "pay" }, { name: "wire", run: () => DROP }];
  const { admin, agent, audit } = await bankIn(mesh(), { tools, card: ASK_TO_PAY });
  for (const name of ["get_balance", "pay", "wire", "nothing"]) await agent.call(`bank__${name}`);
  const [{ detail }] = await audit({ status: "completed" });
  const latency = { median: detail.milliseconds, p95: detail.milliseconds };
  for (const period of ["hour", "day", "week"]) {
    const { total, steps, countedFrom } = await admin.api("insights.activity", { period });
    expect({ total, countedFrom }).toEqual({
      total: { allowed: 2, asked: 1, denied: 1, failed: 1, latency },
      countedFrom: null,
    });
    expect(steps.at(-1).allowed + steps.at(-2).allowed).toBe(2);
  }
  expect(await admin.api("insights.uncertain")).toMatchObject([{ connection: "bank", tool: "wire" }]);
  const other = (await mesh().organisation()).admin;
  expect((await other.api("insights.activity")).total).toMatchObject({ allowed: 0, latency: null });
  expect(await other.api("insights.uncertain")).toEqual([]);
});

test("a member lists their own requests in any state, and an auditor sees requests without their values", async () => {
  const tools = [{ name: "pay", inputSchema: { type: "object", properties: { to: { type: "string" } } } }];
  const { admin, approver, member, agent } = await bankIn(mesh(), {
    tools,
    card: ASK_TO_PAY,
    reviews: { pay: { show: ["to"] } },
  });
  await admin.api("members.update", { email: approver.email, role: "auditor" });
  const { approvalId: id } = await agent.call("bank__pay", { to: "acme" });
  expect(await admin.api("approvals.list")).toMatchObject([{ id, shown: [{ field: "to" }] }]);
  expect(await approver.api("approvals.list")).toMatchObject([{ id, shown: [] }]);
  await admin.api("approvals.decide", { id, choice: "deny" });
  expect(await member.api("approvals.mine")).toMatchObject([{ id, state: "denied" }]);
  expect(await admin.api("approvals.mine")).toEqual([]);
});

test("a card's policy is saved against its version, and never with a secret in it", async () => {
  const { admin } = await bankIn(mesh());
  const { version, fields } = await admin.api("connections.get", { connection: "bank" });
  const put = (policy) => admin.api("policy.putCard", { connection: "bank", policy, baseVersion: version });
  const condition = { arguments: [{ path: "key", op: "eq", value: LOOKS_SECRET }] };
  expect(await refusalOf(put({ rules: [{ condition }] }))).toMatchObject({ reason: "invalid_document" });
  const account = { arguments: [{ path: "account", op: "eq", value: JSON.rawJSON("12345678901234567891") }] };
  expect((await refusalOf(put({ rules: [{ condition: account }] }))).detail).toContain("more digits");
  await put({ default_effect: "ask" });
  expect(await refusalOf(put({ default_effect: "allow" }))).toMatchObject({ reason: "stale" });
  const back = admin.api("policy.rollback", { connection: "bank", version, baseVersion: version });
  expect(await refusalOf(back)).toMatchObject({ reason: "stale" });
  const now = await admin.api("connections.get", { connection: "bank" });
  expect(now.fields).toEqual({ ...fields, policy: { default_effect: "ask", rules: [] } });
});
