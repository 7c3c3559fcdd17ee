import { describe, expect, test, vi } from "vitest";
import { generateSigningKey, signValidator } from "#validator/signed";
import { agentOf } from "../support/agent.ts";
import { Clock } from "../support/clock.ts";
import { applyCard, bankIn, refusalOf, reviewAll, upstreamFor, useMesh } from "../support/world.ts";

const clock = new Clock();
const mesh = useMesh(clock);

const BANK = { connection: "bank" };
const PAY = { name: "pay", title: "Pay", description: "Pays", inputSchema: { type: "object", properties: { to: {} } } };
const statesOf = async (admin) =>
  Object.fromEntries((await admin.api("tools.list", BANK)).map(({ name, state }) => [name, state]));

describe("only a reviewed tool, unchanged when last discovered, is listed or called", () => {
  test("a discovered tool is inactive until it is reviewed, whatever its hint", async () => {
    const org = await mesh().organisation();
    const upstream = await upstreamFor({
      tools: [{ ...PAY, annotations: { readOnlyHint: true }, _meta: { note: "unreviewed words" } }],
    });
    await org.admin.api("connections.create", { name: "bank", url: upstream.url });
    const agent = await agentOf(org.member);
    expect(await org.admin.api("tools.list", BANK)).toMatchObject([
      { state: "unreviewed", access: null, hint: "read" },
    ]);
    expect([(await agent.call("bank__pay")).reason, await agent.tools(), upstream.calls]).toEqual([
      "not_reviewed",
      expect.not.arrayContaining(["bank__pay"]),
      [],
    ]);

    await reviewAll(org, "bank");
    const listed = (await agent.client.listTools()).tools.find(({ name }) => name === "bank__pay");
    expect(listed).toEqual({ ...PAY, name: "bank__pay", annotations: { readOnlyHint: false } });
    await org.admin.api("policy.mode", { mode: "deny-writes" });
    expect((await agent.call("bank__pay")).reason).toBe("policy");
  });

  test.each([
    { title: "Pay now" },
    { description: "Pays\u200b" },
    { inputSchema: { type: "object", properties: { to: {}, cc: {} } } },
    { outputSchema: { type: "object" } },
    { annotations: { destructiveHint: false } },
  ])("a change to %j suspends it until it is reviewed again", async (change) => {
    const { org, agent, admin, upstream } = await bankIn(mesh(), { tools: [PAY] });
    const [{ digest }] = await admin.api("tools.list", BANK);
    upstream.setTools([{ ...PAY, ...change }]);
    expect((await admin.api("connections.discover", BANK)).changed).toEqual(["pay"]);
    expect([(await agent.call("bank__pay")).reason, await agent.tools(), upstream.calls]).toEqual([
      "definition_changed",
      expect.not.arrayContaining(["bank__pay"]),
      [],
    ]);
    expect(await admin.api("tools.get", { ...BANK, tool: "pay" })).toMatchObject({
      state: "suspended",
      diff: expect.stringMatching(/^\+ /m),
    });
    expect(
      (await refusalOf(admin.api("tools.review", { ...BANK, tools: [{ name: "pay", digest, access: "write" }] })))
        .reason,
    ).toBe("stale");
    await reviewAll(org, "bank");
    expect(await agent.tools()).toContain("bank__pay");
  });

  test("key order is no change, a tool that goes is suspended, and so are all at a new URL", async () => {
    const { admin, upstream, edit } = await bankIn(mesh(), { tools: [PAY, { name: "get" }] });
    upstream.setTools([Object.fromEntries(Object.entries(PAY).reverse())]);
    expect(await admin.api("connections.discover", BANK)).toMatchObject({ changed: [], removed: ["get"] });
    expect(await statesOf(admin)).toEqual({ pay: "active", get: "suspended" });
    await edit({ endpoint: { url: (await upstreamFor({ tools: [PAY] })).url } });
    expect((await statesOf(admin)).pay).toBe("suspended");
  });

  test("discovery runs when the upstream announces a change", async () => {
    const run = async (_args, _raw, { notify }) => {
      world.upstream.setTools([{ ...PAY, description: "New" }]);
      await notify("notifications/tools/list_changed");
      return "paid";
    };
    const world = await bankIn(mesh(), { era: "2025-11-25", tools: [{ ...PAY, run }] });
    await world.agent.call("bank__pay");
    await vi.waitFor(async () => expect(await statesOf(world.admin)).toEqual({ pay: "suspended" }), 10_000);
  });

  test("config.tools limits the tools, and a malformed one is skipped with its reason", async () => {
    const tools = [
      PAY,
      { name: "other" },
      { name: "huge", description: "x".repeat(256 * 1024) },
      { name: "hid\u200bden" },
    ];
    const { admin, edit } = await bankIn(mesh(), { tools });
    expect((await admin.api("connections.discover", BANK)).skipped.map(({ reason }) => reason)).toEqual([
      expect.stringContaining("256 KiB"),
      expect.stringContaining("invisible"),
    ]);
    await edit({ config: { tools: ["pay"] } });
    expect(await statesOf(admin)).toEqual({ pay: "active", other: "suspended" });
  });

  test("a card can pin a review, which holds for that digest and while the card says so", async () => {
    const first = await bankIn(mesh(), { tools: [PAY] });
    const [{ digest }] = await first.admin.api("tools.list", BANK);
    const org = await mesh().organisation();
    const apply = (reviews) => applyCard(org, { name: "bank", endpoint: { url: first.upstream.url }, reviews });
    await apply({ pay: { digest, access: "write" } });
    expect(await statesOf(org.admin)).toEqual({ pay: "active" });
    expect((await refusalOf(reviewAll(org, "bank", { pay: { access: "read" } }))).detail).toContain("pins the review");
    await apply({ pay: { digest: `v1:${"0".repeat(64)}`, access: "write" } });
    expect(await statesOf(org.admin)).toEqual({ pay: "suspended" });
    await apply({});
    expect(await statesOf(org.admin)).toEqual({ pay: "unreviewed" });
  });

  test("a review of several tools is all or nothing", async () => {
    const { org, admin } = await bankIn(mesh(), { tools: [{ name: "get" }, PAY] });
    const settings = { get: { access: "write" }, pay: { show: ["too"] } };
    expect((await refusalOf(reviewAll(org, "bank", settings))).detail).toContain("no field too");
    expect((await admin.api("tools.list", BANK))[0].access).toBe("read");
  });
});

test("an unsupported schema needs a validator signed by a key that the workspace trusts", async () => {
  const remote = {
    name: "pay",
    inputSchema: { type: "object", properties: { to: { $ref: "https://example.com/iban.json" } } },
  };
  const { org, admin, agent } = await bankIn(mesh(), { tools: [remote, { name: "get" }] });
  const { digest, state, why } = await admin.api("tools.get", { ...BANK, tool: "pay" });
  expect([state, why]).toEqual(["unsupported", expect.stringContaining("$ref")]);
  expect((await agent.call("bank__pay")).reason).toBe("schema_unsupported");

  const { privateKey, publicKey } = await generateSigningKey();
  const input = { type: "object", properties: { to: { type: "string", pattern: "^DE" } } };
  const validator = await signValidator(privateKey, { digest, input, output: null });
  const attach = () => admin.api("tools.attachValidator", { ...BANK, tool: "pay", validator });
  expect((await refusalOf(attach())).detail).toContain("trusts");
  await admin.api("settings.update", { trustedKeys: [{ name: "security", key: publicKey }] });
  await attach();
  await reviewAll(org, "bank");
  expect([
    (await agent.call("bank__pay", { to: "DE1" })).status,
    (await agent.call("bank__pay", { to: "FR1" })).reason,
  ]).toEqual(["completed", "invalid_arguments"]);
  await admin.api("settings.update", { trustedKeys: [] });
  expect((await agent.call("bank__pay", { to: "DE2" })).reason).toBe("schema_unsupported");
});

test("discovery runs on a schedule, by the alarm", async () => {
  const { admin, upstream } = await bankIn(mesh(), { tools: [PAY] });
  await admin.api("settings.update", { discoveryMinutes: 1 });
  upstream.setTools([{ ...PAY, description: "New" }]);
  await clock.advance(mesh(), 61_000);
  await vi.waitFor(async () => expect(await statesOf(admin)).toEqual({ pay: "suspended" }), 15_000);
});
