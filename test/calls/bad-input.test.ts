import { describe, expect, test, vi } from "vitest";
import { MAX_REQUEST_BYTES, MAX_UPSTREAM_RESPONSE_BYTES } from "#contracts/limits";
import { callText, messageOf, outcomeOf } from "../support/agent.ts";
import { HANG, httpStatus, rawResult } from "../support/upstream.ts";
import { bankIn, useMesh } from "../support/world.ts";

const mesh = useMesh();
const nested = (levels) => `${'{"a":'.repeat(levels)}1${"}".repeat(levels)}`;

test("malformed messages get a specific JSON-RPC error, and nothing is sent", async () => {
  const { agent, upstream } = await bankIn(mesh());
  const pay = callText("bank__pay", "{}");
  for (const [body, code, cause] of [
    ['{"jsonrpc":', -32700, "not valid JSON"],
    [Buffer.from(callText("bank__pay", '{"to":"é"}'), "latin1"), -32700, "UTF-8"],
    [callText("bank__pay", nested(63)), -32700, "64 levels"],
    ["", -32600, ""],
    ["42", -32600, ""],
    [pay.replace('"2.0"', '"1.0"'), -32600, ""],
    [`[${pay},${pay}]`, -32600, "same id"],
    [`[${Array.from({ length: 11 }, (_, id) => callText("bank__pay", "{}", id))}]`, -32600, "at most 10"],
    [pay.replace("tools/call", "tools/run"), -32601, "Method not found"],
    [pay.replace('"bank__pay"', "7"), -32602, "name"],
    [callText("bank__pay", "[1]"), -32602, "arguments"],
    ['{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"cursor":"x"}}', -32602, "cursor"],
  ]) {
    const { error } = await messageOf(await agent.post(body));
    expect([String(body).slice(0, 60), error]).toMatchObject([
      expect.anything(),
      { code, message: expect.stringContaining(cause) },
    ]);
  }
  expect(upstream.calls).toEqual([]);
});

test("a refused call names its cause, is recorded, and sends nothing", async () => {
  const inputSchema = {
    type: "object",
    properties: { amount: { type: "integer", maximum: 100 } },
    required: ["amount"],
  };
  const { agent, upstream, audit } = await bankIn(mesh(), { tools: [{ name: "pay", inputSchema }] });
  const refusals = [
    ["bank__payy", {}, "unknown_tool", "postern_list_tools"],
    ["bank__pay", {}, "invalid_arguments", "amount"],
    ["bank__pay", { amount: 101 }, "invalid_arguments", "/amount"],
  ];
  for (const [name, args, reason, cause] of refusals) {
    expect(await agent.call(name, args)).toMatchObject({
      status: "denied",
      reason,
      text: expect.stringContaining(cause),
    });
  }
  expect((await audit({ status: "denied" })).map(({ reason }) => reason)).toEqual(
    refusals.map(([, , reason]) => reason),
  );
  expect((await agent.call("bank__pay", { amount: 1 }, { idempotency_key: "k" })).text).toContain("idempotency_key");
  expect((await agent.call("postern_call_tool", { name: "bank__pay", arguments: "{}" })).text).toContain(
    "arguments: must be an object",
  );
  expect(upstream.calls).toEqual([]);
});

describe("limits", () => {
  test("a request just inside the size and nesting limits is sent whole, and one just over is refused", async () => {
    const { agent, upstream } = await bankIn(mesh(), {
      intercept: ({ rpc }) => rpc === "tools/call" && rawResult('{"content":[]}'),
    });
    const sized = (bytes) =>
      callText("bank__pay", `{"a":"${"x".repeat(bytes - callText("bank__pay", '{"a":""}').length)}"}`);
    const over = await agent.post(sized(MAX_REQUEST_BYTES + 1));
    expect([over.status, (await over.json()).detail]).toEqual([413, "The limit is 4 MiB."]);
    expect(upstream.calls).toEqual([]);
    for (const body of [
      sized(MAX_REQUEST_BYTES),
      callText("bank__pay", nested(62)),
      `\ufeff${callText("bank__pay", '{"__proto__":{"a":1}}')}`,
    ]) {
      expect(outcomeOf((await messageOf(await agent.post(body))).result).status).toBe("completed");
    }
    expect(upstream.calls[0].arguments.a.length).toBeGreaterThan(MAX_REQUEST_BYTES - 200);
    expect(upstream.calls[2].body).toContain('{"__proto__":{"a":1}}');
  });

  test("a large result passes, and one over the limit is uncertain", async () => {
    const { agent } = await bankIn(mesh(), { tools: [{ name: "get", run: ({ bytes }) => "x".repeat(bytes) }] });
    expect((await agent.call("bank__get", { bytes: MAX_UPSTREAM_RESPONSE_BYTES - 1000 })).text.length).toBe(
      MAX_UPSTREAM_RESPONSE_BYTES - 1000,
    );
    expect(await agent.call("bank__get", { bytes: MAX_UPSTREAM_RESPONSE_BYTES })).toMatchObject({
      status: "uncertain",
      reason: "reply_too_large",
    });
  });
});

test.each([
  ["a timeout", { run: () => HANG }, "timeout", "did not answer in time"],
  ["a 401", { run: () => httpStatus(401, "token expired") }, "provider_error", "/connect/bank"],
  [
    "a result that misses its schema",
    { outputSchema: { type: "object", required: ["id"] }, run: () => ({ content: [], structuredContent: {} }) },
    "invalid_result",
    "id",
  ],
])("%s is uncertain, and says why", async (_, tool, reason, cause) => {
  const { agent, audit } = await bankIn(mesh(), {
    tools: [{ name: "pay", ...tool }],
    card: { endpoint: { http_timeout: 1 } },
  });
  expect(await agent.call("bank__pay")).toMatchObject({
    status: "uncertain",
    reason,
    text: expect.stringContaining(cause),
  });
  expect(await audit({ type: "outcome" })).toMatchObject([{ status: "uncertain", reason }]);
});

test("64 calls are at the upstream together, not one after another", async () => {
  const gate = Promise.withResolvers();
  const { agent, upstream } = await bankIn(mesh(), { tools: [{ name: "pay", run: () => gate.promise }] });
  const calls = Array.from({ length: 64 }, (_, n) => agent.call("bank__pay", { n }));
  await vi.waitFor(() => expect(upstream.runs).toHaveLength(64), 30_000);
  gate.resolve("paid");
  expect(new Set((await Promise.all(calls)).map(({ status }) => status))).toEqual(new Set(["completed"]));
});

test("the admin API names what is wrong with a request, and describes itself", async () => {
  const { admin } = await mesh().organisation();
  const put = async (path, body) => {
    const response = await fetch(`${mesh().url}/api/v1${path}`, {
      method: "PUT",
      body,
      headers: { authorization: `Bearer ${admin.token}` },
    });
    return [response.status, response.headers.get("content-type"), (await response.json()).detail];
  };
  const refused = (cause) => [400, "application/problem+json", expect.stringContaining(cause)];
  expect(await put("/policy/mode", '{"mode":"off"}')).toEqual(refused("ask-writes"));
  expect(await put("/policy/mode", '{"mode":"deny-all","dry_run":true}')).toEqual(refused("dry_run"));
  expect(await put("/policy/mode?dryRun=true", '{"mode":"deny-all"}')).toEqual(refused("no query"));
  expect((await admin.api("policy.get")).mode).toBe("allow");

  const { openapi, paths } = await (await fetch(`${mesh().url}/api/v1/openapi.json`)).json();
  expect(openapi).toBe("3.1.0");
  expect(paths["/approvals/{id}/decision"].post).toMatchObject({
    parameters: [{ name: "id", in: "path", required: true }],
    requestBody: {
      content: { "application/json": { schema: { properties: { choice: { enum: ["once", "always", "deny"] } } } } },
    },
  });
});
