import { describe, expect, onTestFinished, test, vi } from "vitest";
import { outcomeOf, SDKS, textOf } from "../support/agent.ts";
import { startReceiver } from "../support/receiver.ts";
import { BEARER_CARD, dumpOf, LOOKS_SECRET, useMesh } from "../support/world.ts";
import { asking, form, sample, says } from "./offers.ts";
import { clientOf, connectFixture, wireOf } from "./world.ts";

const mesh = useMesh();
const PAIRS = SDKS.flatMap((sdk) => ["modern", "legacy"].map((era) => [sdk, era]));
const ADA = { action: "accept", content: { name: "Ada Lovelace" } };
const SAMPLED = { role: "assistant", model: "m", content: { type: "text", text: "Paris" } };
const progress = (request, params) =>
  request._meta?.progressToken === undefined
    ? null
    : request.notify({
        method: "notifications/progress",
        params: { progressToken: request._meta.progressToken, ...params },
      });

async function worldOf(era, tools, card = {}) {
  const org = await mesh().organisation();
  return {
    org,
    fx: await connectFixture(org, era, { card, offers: { tools, prompts: {}, resources: {}, templates: [] } }),
  };
}

describe.each(PAIRS)("SDK %s with a %s upstream", (sdk, era) => {
  test("hears progress while the call runs, and logs at its own level", async () => {
    const heardFirst = Promise.withResolvers();
    const { org } = await worldOf(era, {
      async work(_, request) {
        await progress(request, { progress: 1, total: 2, message: "half" });
        await heardFirst.promise;
        await request.log("debug", "small");
        await request.log("error", { big: true }, "db");
        return says("done");
      },
    });
    const { client, call, heard } = await clientOf(org.member, sdk);
    if (sdk === "v1") await client.setLoggingLevel("warning");
    const _meta = sdk === "v2" ? { "io.modelcontextprotocol/logLevel": "warning" } : {};
    expect(textOf(await call({ name: "fx__work", _meta }, { onprogress: heardFirst.resolve }))).toBe("done");
    expect(await heardFirst.promise).toEqual({ progress: 1, total: 2, message: "half" });
    expect(heard.map(({ params }) => params)).toEqual([{ level: "error", logger: "db", data: { big: true } }]);
  });

  test("answers an elicitation within one execution, and sampling only once an admin allows it", async () => {
    const { org, fx } = await worldOf(era, {
      pay: asking({ who: form("Who?") }),
      think: asking({ idea: sample("Capital?") }),
    });
    const asked = [];
    const answer = async ({ method }) => (asked.push(method) && method === "elicitation/create" ? ADA : SAMPLED);
    const { call } = await clientOf(org.member, sdk, { capabilities: { elicitation: {}, sampling: {} }, answer });
    const paid = await call({ name: "fx__pay" });
    expect([outcomeOf(paid).status, textOf(paid)]).toEqual(["completed", expect.stringContaining("Ada Lovelace")]);
    const rows = await fx.audit({ execution: outcomeOf(paid).executionId });
    expect(rows.map(({ type }) => type).filter((type) => type !== "dispatch")).toEqual(["decision", "outcome"]);
    const claims = (await mesh().tenant()).prepare("select dispatch from claims where execution = ?");
    expect((await claims.bind(outcomeOf(paid).executionId).all()).results).toHaveLength(era === "modern" ? 2 : 1);
    expect(outcomeOf(await call({ name: "fx__pay" })).status).toBe("duplicate");

    const off = outcomeOf(await call({ name: "fx__think" }));
    expect([off.status, off.reason]).toEqual(["uncertain", era === "modern" ? "sampling_off" : "provider_error"]);
    expect(asked).toEqual(["elicitation/create"]);
    await fx.edit({ config: { sampling: true } });
    expect(textOf(await call({ name: "fx__think" }))).toContain("Paris");
  });

  test("cancels a write, which the upstream hears and which is uncertain", async () => {
    const [started, stopped] = [Promise.withResolvers(), Promise.withResolvers()];
    const { org, fx } = await worldOf(era, {
      async pay(_, { signal }) {
        started.resolve();
        signal.addEventListener("abort", stopped.resolve);
        return stopped.promise.then(() => says("stopped"));
      },
    });
    const { call } = await clientOf(org.member, sdk);
    const giveUp = new AbortController();
    const calling = call({ name: "fx__pay" }, { signal: giveUp.signal }).catch(() => "gave up");
    await started.promise;
    giveUp.abort();
    expect(await calling).toBe("gave up");
    await vi.waitFor(
      async () =>
        expect(await fx.audit({ type: "outcome" })).toMatchObject([{ status: "uncertain", reason: "cancelled" }]),
      10_000,
    );
    await stopped.promise;
    expect(outcomeOf(await call({ name: "fx__pay" }))).toMatchObject({
      status: "duplicate",
      earlierStatus: "uncertain",
    });
    expect(fx.sent("tools/call")).toHaveLength(1);
  });
});

describe.each(["modern", "legacy"])("with a %s upstream", (era) => {
  test("both reports come before the result with the client's token, and none without one", async () => {
    const { org } = await worldOf(era, {
      async work(_, request) {
        for (const step of [1, 2]) await progress(request, { progress: step });
        return says("done");
      },
    });
    const send = await wireOf(org.member);
    const messages = await send("tools/call", { name: "fx__work", _meta: { progressToken: "t1" } });
    expect(messages.map(({ params }) => params)).toEqual([
      { progressToken: "t1", progress: 1 },
      { progressToken: "t1", progress: 2 },
      undefined,
    ]);
    expect(await send("tools/call", { name: "fx__work" })).toMatchObject([{ result: says("done") }]);
  });

  test("no report or question with a secret or the credential reaches the client", async () => {
    const CREDENTIAL = "the-provider-key-0123456789";
    const leaky = (secret) => async (args, request) => {
      await progress(request, { progress: 1, message: secret });
      await request.log("error", { secret });
      return asking({ who: form(secret) })(args, request);
    };
    const org = await mesh().organisation();
    const fx = await connectFixture(org, era, {
      card: BEARER_CARD,
      offers: { tools: { a: leaky(LOOKS_SECRET), b: leaky(CREDENTIAL) } },
    });
    await org.admin.api("secrets.set", { ref: "mcp/bank", field: "token", value: CREDENTIAL });
    await org.admin.api("connections.discover", { connection: "fx" });
    await fx.review();
    const send = await wireOf(org.member);
    const _meta = { progressToken: 1, "io.modelcontextprotocol/logLevel": "debug" };
    for (const [name, reason] of [
      ["fx__a", "secret_in_result"],
      ["fx__b", "credential_in_result"],
    ]) {
      const [only, ...more] = await send("tools/call", { name, _meta });
      expect([outcomeOf(only.result).status, more]).toEqual(["uncertain", []]);
      expect(JSON.stringify(only)).not.toMatch(new RegExp(`${LOOKS_SECRET}|${CREDENTIAL}`));
      expect(await fx.audit({ type: "dispatch", execution: outcomeOf(only.result).executionId })).toMatchObject([
        { reason },
      ]);
    }
  });

  test("state works once, for its own caller and call, and neither it nor an answer is stored", async () => {
    const { org, fx } = await worldOf(era, {
      pay: asking({ who: form("Who?") }, "upstream-state"),
      other: () => says(""),
    });
    const [send, another] = [await wireOf(org.member), await wireOf(org.admin)];
    const call = { name: "fx__pay", arguments: { amount: 5 } };
    const [{ result }] = await send("tools/call", call);
    expect(JSON.stringify(result)).not.toContain("upstream-state");
    const retry = {
      ...call,
      requestState: result.requestState,
      inputResponses: { [Object.keys(result.inputRequests)[0]]: ADA },
    };
    const misuses = [
      await another("tools/call", retry),
      await send("tools/call", { ...retry, arguments: { amount: 500 } }),
      await send("tools/call", { ...retry, name: "fx__other" }),
      await send("tools/call", { ...retry, requestState: `${result.requestState}AAAA` }),
    ];
    for (const [{ error }] of misuses)
      expect(error).toMatchObject({ code: -32602, data: { "postern/outcome": { reason: "state_invalid" } } });
    expect(fx.sent("tools/call")).toHaveLength(1);

    const raced = (await Promise.all(Array.from({ length: 8 }, () => send("tools/call", retry)))).flat();
    expect(raced.filter((one) => one.result).map((one) => outcomeOf(one.result).status)).toEqual(["completed"]);
    expect(fx.sent("tools/call")).toHaveLength(era === "modern" ? 2 : 1);
    expect((await fx.audit({ type: "decision" })).filter(({ reason }) => reason === "state_invalid")).toHaveLength(11);
    expect(await dumpOf(mesh())).not.toMatch(/Lovelace|upstream-state/);
  });

  test.each([
    ["policy", (org) => org.admin.api("policy.mode", { mode: "deny-writes" }), ADA],
    ["secret_in_arguments", () => {}, { action: "accept", content: { name: LOOKS_SECRET } }],
  ])("an answer that is refused for %s is not sent, and the write is uncertain", async (reason, meanwhile, answer) => {
    const { org, fx } = await worldOf(era, { pay: asking({ who: form("Who?") }) });
    const send = await wireOf(org.member);
    const [{ result }] = await send("tools/call", { name: "fx__pay" });
    await meanwhile(org);
    const inputResponses = { [Object.keys(result.inputRequests)[0]]: answer };
    const [second] = await send("tools/call", { name: "fx__pay", requestState: result.requestState, inputResponses });
    expect(outcomeOf(second.result)).toMatchObject({ status: "uncertain", reason });
    expect((await fx.audit({ type: "outcome" }))[0]).toMatchObject({ status: "uncertain", reason });
    expect(JSON.stringify(fx.seen)).not.toContain(answer.content.name);
  });

  test("one approval covers every leg, and a client that cannot answer is not left waiting", async () => {
    const { org } = await worldOf(era, { pay: asking({ who: form("Who?") }), get: asking({ who: form("Who?") }) });
    await org.admin.api("policy.mode", { mode: "ask-writes" });
    const { call } = await clientOf(org.member, "v1", { capabilities: { elicitation: {} }, answer: async () => ADA });
    const { approvalId } = outcomeOf(await call({ name: "fx__pay" }));
    await org.approver.api("approvals.decide", { id: approvalId, choice: "once" });
    expect(outcomeOf(await call({ name: "fx__pay" })).status).toBe("completed");

    const failing = { capabilities: { elicitation: {} }, answer: () => Promise.reject(new Error("No screen")) };
    for (const options of [{}, failing]) {
      const unable = await clientOf(org.member, "v1", options);
      expect(outcomeOf(await unable.call({ name: "fx__get" })).status).toBe("uncertain");
    }
  });
});

test("a write whose answer comes after its deadline is uncertain, and never said to be unsent", async () => {
  const { org, fx } = await worldOf(
    "legacy",
    { pay: asking({ who: form("Who?") }) },
    { endpoint: { http_timeout: 3 } },
  );
  const answer = () => new Promise(() => {});
  const { call } = await clientOf(org.member, "v1", { capabilities: { elicitation: {} }, answer });
  const result = await call({ name: "fx__pay" });
  const [{ execution }] = await fx.audit({ type: "decision" });
  expect(outcomeOf(result)).toMatchObject({ status: "uncertain", executionId: execution });
  expect(textOf(result)).toContain("may have happened");
  expect(fx.sent("tools/call")).toHaveLength(1);
});

test("a standing grant does not cover an answer that the evaluator asks about", async () => {
  const { org, fx } = await worldOf("modern", { pay: asking({ who: form("Who?") }) });
  const evaluator = await startReceiver(({ body }) => ({ decision: JSON.parse(body).data.answers ? "ask" : "allow" }));
  onTestFinished(evaluator.close);
  await org.admin.api("integrations.evaluator", { url: evaluator.url });
  await org.admin.api("policy.mode", { mode: "ask-writes" });
  const { call } = await clientOf(org.member, "v1", { capabilities: { elicitation: {} }, answer: async () => ADA });
  const pay = async (idempotencyKey) =>
    outcomeOf(await call({ name: "fx__pay", _meta: { "postern/control": { idempotencyKey } } }));
  await org.approver.api("approvals.decide", { id: (await pay("first-key")).approvalId, choice: "always" });
  expect((await pay("second-key")).status).toBe("uncertain");
  expect(fx.sent("tools/call")).toHaveLength(1);
});

test("a call that never stops asking ends at the limit on legs", async () => {
  const { org, fx } = await worldOf("modern", { get: () => ({ resultType: "input_required", requestState: "again" }) });
  const { call } = await clientOf(org.member, "v1");
  expect(outcomeOf(await call({ name: "fx__get" }))).toMatchObject({ status: "uncertain", reason: "limit_reached" });
  expect(fx.sent("tools/call")).toHaveLength(20);
});
