import { createHash, createHmac } from "node:crypto";
import { describe, expect, test } from "vitest";
import { loadCard } from "#cards/load";
import { agentOf } from "../support/agent.ts";
import { httpStatus } from "../support/upstream.ts";
import {
  applyCard,
  BEARER_CARD,
  bankIn,
  dumpOf,
  refusalOf,
  reviewAll,
  upstreamFor,
  useMesh,
} from "../support/world.ts";
import { guardedBank, json } from "./scene.ts";

const mesh = useMesh();
const ref = "mcp/bank";
const BALANCE = "bank__get_balance";

async function store({ api }, fields) {
  let stored;
  for (const [field, value] of Object.entries(fields)) stored = await api("secrets.set", { ref, field, value });
  return stored;
}

describe("oauth2_cc", () => {
  test("one token from a real provider serves every member, and is renewed when it is turned away or lacks a scope", async () => {
    const client = { client_id: "gateway", client_secret: "marked-client-secret" };
    const clients = [{ ...client, grant_types: ["client_credentials"], response_types: [], redirect_uris: [] }];
    const [org, bank] = await Promise.all([mesh().organisation(), guardedBank({ clients })]);
    await applyCard(org, {
      name: "bank",
      endpoint: { url: bank.upstream.url },
      credentials: { cc: { kind: "oauth2_cc", ref } },
    });
    const wrong = await store(org.admin, { ...client, client_secret: "mistyped" });
    expect(wrong.discovery.problem).toContain("invalid_client");
    expect((await store(org.admin, { client_secret: client.client_secret })).discovery.found).toBe(2);
    await reviewAll(org, "bank");

    const agents = await Promise.all([agentOf(org.admin), agentOf(org.member)]);
    for (const agent of agents) expect((await agent.call(BALANCE)).status).toBe("completed");
    expect(bank.provider.grants.map(({ params }) => params)).toMatchObject([
      { scope: "read", resource: bank.upstream.url },
    ]);

    const other = await guardedBank();
    bank.metadata.authorization_servers = [other.provider.issuer];
    bank.live.clear();
    expect((await org.admin.api("connections.discover", { connection: "bank" })).problem).toBeNull();
    expect([bank.provider.grants.length, other.provider.requests]).toEqual([2, []]);

    expect((await agents[1].call("bank__pay")).status).toBe("uncertain");
    expect((await agents[1].call("bank__pay")).status).toBe("completed");

    bank.upstream.set({
      intercept: () => httpStatus(403, "", { "www-authenticate": 'Bearer error="insufficient_scope", scope="admin"' }),
    });
    await agents[1].call("bank__pay", { n: 2 });
    bank.upstream.set({ intercept: undefined });
    const before = bank.provider.requests.length;
    bank.provider.intercept = () =>
      bank.provider.requests.length === before + 1 && json({ error: "invalid_scope" }, 400);
    expect((await agents[1].call(BALANCE)).status).toBe("completed");
    expect([bank.provider.requests.length, bank.provider.grants.at(-1).params.scope]).toEqual([
      before + 2,
      "read write",
    ]);
    expect(`${await dumpOf(mesh())}${mesh().logs}`).not.toContain("marked-");
  });

  test.each([
    [
      "dingtalk",
      { appKey: "app", appSecret: "marked-secret" },
      json({ accessToken: "issued-token", expireIn: 7200 }),
      json({ code: "invalidClientIdOrSecret" }, 400),
    ],
    [
      "feishu",
      { app_id: "app", app_secret: "marked-secret" },
      json({ code: 0, msg: "ok", tenant_access_token: "issued-token", expire: 7200 }),
      json({ code: 10014, msg: "app secret invalid" }),
    ],
  ])("the exchanger %s speaks its provider's own format", async (exchanger, request, issued, refused) => {
    const { admin, agent, edit, upstream } = await bankIn(mesh());
    const provider = await upstreamFor({ tools: [], intercept: () => refused });
    const endpoint = {
      headers: { "X-Access-Token": { source: "credential", credential: "cc", field: "access_token" } },
    };
    const card = (token_url) => ({ endpoint, credentials: { cc: { kind: "oauth2_cc", ref, exchanger, token_url } } });
    await edit(card(provider.url));
    await store(admin, { client_id: "app", client_secret: "marked-secret" });
    expect(await agent.call(BALANCE)).toMatchObject({ status: "not_sent", reason: "credential_unusable" });
    provider.set({ intercept: () => httpStatus(502) });
    expect(await agent.call(BALANCE)).toMatchObject({ status: "not_sent", reason: "credential_unavailable" });

    provider.set({ intercept: () => issued });
    provider.requests.length = 0;
    for (const _ of [1, 2]) await agent.call(BALANCE);
    expect(provider.requests.map(({ body }) => JSON.parse(body))).toEqual([request]);
    expect(upstream.calls.map(({ headers }) => headers["x-access-token"])).toEqual(["issued-token", "issued-token"]);

    await edit(card(`${provider.url}/elsewhere`));
    expect((await agent.call(BALANCE)).reason).toBe("secret_missing");
    expect(provider.requests).toHaveLength(1);
  });
});

test("ak_sk signs each request as it arrives, by Signature Version 4", async () => {
  const { admin, agent, edit, upstream } = await bankIn(mesh());
  const credential = { kind: "ak_sk", ref };
  await edit({ credentials: { aws: credential } });
  const { discovery } = await store(admin, {
    access_key: "KEYID",
    secret_key: "marked/secret+key",
    session_token: "marked-session",
  });
  expect(discovery.problem).toContain("needs a service and a region");
  await edit({ credentials: { aws: { ...credential, service: "execute-api", region: "eu-west-1" } } });
  expect((await agent.call("bank__pay", { note: "café" })).status).toBe("completed");

  const { headers, body } = upstream.calls[0];
  const [, scope, signed, signature] =
    /^AWS4-HMAC-SHA256 Credential=KEYID\/(\S+), SignedHeaders=(\S+), Signature=(\w+)$/.exec(headers.authorization);
  const sha256 = (text) => createHash("sha256").update(text).digest("hex");
  const hmac = (key, text) => createHmac("sha256", key).update(text).digest();
  const lines = signed
    .split(";")
    .map((name) => `${name}:${headers[name]}\n`)
    .join("");
  const request = ["POST", "/mcp", "", lines, signed, sha256(body)].join("\n");
  const key = scope.split("/").reduce(hmac, "AWS4marked/secret+key");
  expect(
    hmac(key, ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, sha256(request)].join("\n")).toString("hex"),
  ).toBe(signature);
  expect([scope.slice(9), headers["x-amz-security-token"]]).toEqual([
    "eu-west-1/execute-api/aws4_request",
    "marked-session",
  ]);
});

test("a member's own secret is listed by its fields, is not used until its tools are read, and can be erased", async () => {
  const { admin, member, agent, edit, upstream } = await bankIn(mesh());
  await edit({ ...BEARER_CARD, credentials: { key: { kind: "static", ref, scope: "user" } } });
  const listed = (stored) => [
    { signIn: null, secrets: [{ ref, fields: [{ name: "token", required: true, stored }] }] },
  ];
  expect(await member.api("accounts.list")).toMatchObject(listed(false));
  expect((await refusalOf(member.api("accounts.start", { connection: "bank" }))).detail).toContain("oauth2_auth_code");

  upstream.set({ intercept: () => httpStatus(503) });
  await store(member, { token: "members-own-token" });
  expect(await agent.call(BALANCE)).toMatchObject({
    reason: "definition_differs",
    text: expect.stringContaining("503"),
  });
  expect(upstream.calls).toEqual([]);
  upstream.set({ intercept: undefined });
  expect((await agent.call(BALANCE)).status).toBe("completed");
  expect(await member.api("accounts.list")).toMatchObject(listed(true));
  expect(await admin.api("accounts.list")).toMatchObject(listed(false));

  expect(await member.api("accounts.disconnect", { connection: "bank" })).toEqual({ revocation: "not_offered" });
  expect((await agent.call(BALANCE)).status).toBe("auth_required");
});

test.each([
  [{ kind: "oauth2_auth_code" }, "refresh_token", "can read only access_token"],
  [{ kind: "oauth2_auth_code", token_url: "https://id.example.com/token" }, "access_token", "needs both"],
  [{ kind: "oauth2_auth_code", scopes: ["read write"] }, "access_token", "one scope"],
  [{ kind: "oauth2_cc", exchanger: "wechat" }, "access_token", "dingtalk"],
  [{ kind: "oauth2_cc", token_url: "http://id.example.com/token" }, "access_token", "https://"],
  [{ kind: "static", region: "eu-west-1" }, "token", "only for the kind ak_sk"],
])("a card with %j that binds %s is refused", (credential, field, cause) => {
  const headers = { "X-Key": { source: "credential", credential: "key", field } };
  const card = {
    name: "bank",
    protocol: "mcp",
    endpoint: { url: "https://bank.example.com", headers },
    credentials: { key: { ref, ...credential } },
  };
  expect(loadCard("bank.yaml", JSON.stringify(card)).mistakes).toMatchObject([
    { message: expect.stringContaining(cause) },
  ]);
});
