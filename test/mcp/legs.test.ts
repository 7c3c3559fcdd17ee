import { basename, join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { outcomeOf } from "../support/agent.ts";
import { Taps } from "../support/taps.ts";
import { useMesh } from "../support/world.ts";
import { asking, form, says } from "./offers.ts";
import { connectFixture, wireOf } from "./world.ts";

/** Stands in for a driver that lists the permission `edit`, and asks for it before any call with a `path`. */
const askingLeave = (entry) => `
  import Real from ${entry};
  export * from ${entry};
  export default class extends Real {
    async discover(...request) {
      const listing = await super.discover(...request);
      const definition = JSON.stringify({ name: "edit", inputSchema: { type: "object" } });
      return { ...listing, capabilities: [...listing.capabilities, { kind: "permission", name: "edit", definition }] };
    }
    async dispatch(envelope, body, line) {
      const request = { name: "edit", arguments: JSON.parse(body).arguments };
      if (!body.includes("path") || (await line({ kind: "permit", request }))) return super.dispatch(envelope, body, line);
      return { sent: false, claimed: false, refusal: { reason: "policy" } };
    }
  }`;

const taps = new Taps();
const mesh = useMesh({
  adjust(workers) {
    const { modules, modulesRoot } = workers.find(({ name }) => name === "postern-broker");
    const contents = askingLeave(`"./${basename(modules[0].path)}"`);
    modules.unshift({ type: "ESModule", path: join(modulesRoot, "asking.js"), contents });
    taps.adjust(workers);
  },
});
afterEach(taps.clear);

async function worldOf(card = {}) {
  const org = await mesh().organisation();
  const tools = { pay: asking({ who: form("Who?") }), get: () => says("got") };
  const fx = await connectFixture(org, "modern", {
    card,
    offers: { tools, prompts: {}, resources: {}, templates: [] },
  });
  const send = await wireOf(org.member);
  const call = async (params) => (await send("tools/call", params))[0];
  const answering = async (params) => {
    const { requestState } = (await call(params)).result;
    return { ...params, requestState, inputResponses: { who: { action: "decline" } } };
  };
  return { org, fx, call, answering };
}

test("a permission is decided by policy and approvals, and is no tool", async () => {
  const on = (effect, value) => ({
    subject: "*",
    effect,
    target: { kind: "permission" },
    condition: { arguments: [{ path: "path", op: "eq", value }] },
  });
  const rules = [on("deny", "secret"), on("ask", "shared")];
  const { org, fx, call } = await worldOf({ policy: { default_effect: "allow", rules } });
  const statusOf = async (path) => outcomeOf((await call({ name: "fx__get", arguments: { path } })).result).status;
  expect([await statusOf("own"), await statusOf("secret")]).toEqual(["completed", "not_sent"]);

  for (const [choice, status] of [
    ["once", "completed"],
    ["deny", "not_sent"],
  ]) {
    const waiting = statusOf("shared");
    const [{ id }] = await vi.waitUntil(async () => {
      const pending = await org.admin.api("approvals.list", {});
      return pending.length > 0 && pending;
    }, 20_000);
    await org.approver.api("approvals.decide", { id, choice });
    expect(await waiting).toBe(status);
  }
  const decisions = (await fx.audit({ type: "decision" })).filter(({ tool }) => tool === "edit");
  expect(decisions.map(({ decision }) => decision)).toEqual(["allow", "deny", "ask", "allow", "ask", "deny"]);
  expect(outcomeOf((await call({ name: "fx__edit" })).result).reason).toBe("unknown_tool");
});

test("a later leg that cannot be sent leaves the write uncertain, since the first was sent", async () => {
  const { fx, call, answering } = await worldOf();
  const retry = await answering({ name: "fx__pay" });
  taps.fail({ at: "runtime.BROKER", method: "dispatch" });
  expect(outcomeOf((await call(retry)).result).status).toBe("uncertain");
  expect(outcomeOf((await call({ name: "fx__pay" })).result).status).toBe("duplicate");
  expect(fx.sent("tools/call")).toHaveLength(1);
});

test("state outlives a restart, and a call that gets no answer is closed as uncertain", async () => {
  const { fx, call, answering } = await worldOf();
  const answered = await answering({ name: "fx__pay", arguments: { n: 1 } });
  const forgotten = await answering({ name: "fx__pay", arguments: { n: 2 } });
  await mesh().restart();
  expect(outcomeOf((await call(answered)).result).status).toBe("completed");

  await taps.clock.advance(mesh(), 11 * 60_000);
  expect((await call(forgotten)).error.data["postern/outcome"].reason).toBe("state_invalid");
  expect(await fx.audit({ type: "outcome" })).toMatchObject([
    { status: "completed" },
    { status: "uncertain", reason: "cancelled" },
  ]);
  expect(fx.sent("tools/call")).toHaveLength(3);
});
