import { afterEach, describe, expect, test } from "vitest";
import { createApi } from "#client/api";
import { operatorApi } from "#client/operator";
import { agentOf } from "../support/agent.ts";
import { Taps } from "../support/taps.ts";
import { DROP, httpStatus } from "../support/upstream.ts";
import { applyCard, dumpOf, refusalOf, reviewAll, upstreamFor, useMesh } from "../support/world.ts";
import { guardedBank, json, REF, signedInBank, signIn } from "./scene.ts";

const taps = new Taps();
const mesh = useMesh(taps);
afterEach(taps.clear);

const BALANCE = "bank__get_balance";
const atTokenEndpoint =
  (answer) =>
  ({ path }) =>
    path.endsWith("/token") && answer;

describe("signing in at a provider", () => {
  test("a server added by its URL gets a sign-in, each user calls as themselves, and a third is sent the link", async () => {
    const [org, bank] = await Promise.all([mesh().organisation(), guardedBank()]);
    const { admin, member, approver } = org;
    const added = await admin.api("connections.create", { name: "bank", url: bank.upstream.url });
    expect(added.problem).toContain(`/connect/bank?workspace=${org.workspace}`);
    expect((await signIn(bank.provider, admin, "ada")).discovery.added).toEqual(["get_balance", "pay"]);
    await reviewAll(org, "bank");
    await signIn(bank.provider, member, "bob");

    const answers = [];
    for (const person of [admin, member, approver]) answers.push(await (await agentOf(person)).call(BALANCE));
    expect(answers).toMatchObject([
      { status: "completed" },
      { status: "completed" },
      { status: "auth_required", url: `${mesh().url}/connect/bank?workspace=${org.workspace}` },
    ]);
    expect(bank.callers()).toEqual(["ada", "bob"]);
    expect(await admin.api("audit.list", { type: "decision", limit: 1 })).toMatchObject([{ reason: "sign_in_needed" }]);
    expect(await member.api("accounts.list")).toMatchObject([{ state: "connected", signIn: { scopes: ["read"] } }]);
    expect(await approver.api("accounts.list")).toMatchObject([{ state: "not_connected" }]);
    expect((await admin.api("secrets.list", { connection: "bank" })).accounts).toMatchObject([
      { email: admin.email, reference: true },
      { email: member.email, reference: false },
    ]);

    const keyed = await upstreamFor({ tools: [], intercept: () => httpStatus(401) });
    const report = await admin.api("connections.create", { name: "keyed", url: keyed.url });
    expect(report.problem).toContain("or static for a key");
  });

  test("a callback counts once, for the user who began it, from the issuer that it began with", async () => {
    const { provider, member, approver, account, audit } = await signedInBank(mesh());
    const callback = async (account = "cy") =>
      provider.signIn((await member.api("accounts.start", { connection: "bank" })).url, account);
    const refusal = (person, { search }) => refusalOf(person.api("accounts.finish", { query: search }));
    const exchanged = provider.grants.length;

    const forwarded = await callback();
    expect((await refusal(approver, forwarded)).reason).toBe("forbidden");
    expect((await refusal(member, forwarded)).reason).toBe("not_found");
    expect((await account(approver)).state).toBe("not_connected");
    expect((await audit()).at(-1)).toMatchObject({ action: "accounts.finish", reason: "forbidden" });

    for (const tamper of [(query) => query.set("iss", "https://other.example.com"), (query) => query.delete("iss")]) {
      const back = await callback();
      tamper(back.searchParams);
      expect((await refusal(member, back)).detail).toContain("issuer");
    }
    expect((await refusal(member, await callback("nobody"))).detail).toContain("access_denied");
    expect(provider.grants).toHaveLength(exchanged);

    const back = await callback();
    await member.api("accounts.finish", { query: back.search });
    expect((await refusal(member, back)).reason).toBe("not_found");
  });

  test("an issuer's path goes after the well-known one, and the resource is sent exactly as it was written", async () => {
    const [org, bank] = await Promise.all([mesh().organisation(), guardedBank({ path: "/tenant1" })]);
    const { origin } = new URL(bank.upstream.url);
    bank.metadata.resource = origin;
    await org.admin.api("connections.create", { name: "bank", url: bank.upstream.url });
    const { url } = await org.admin.api("accounts.start", { connection: "bank" });
    expect(bank.provider.requests[0].path).toBe("/.well-known/oauth-authorization-server/tenant1");
    expect(new URL(url).searchParams.get("resource")).toBe(origin);
    await org.admin.api("accounts.finish", { query: (await bank.provider.signIn(url, "ada")).search });
    expect(bank.provider.grants[0].params.resource).toBe(origin);

    const serverSaying = (more) => {
      const [issuer, endpoint] = [bank.provider.issuer, `${bank.provider.issuer}/auth`];
      const document = { issuer, token_endpoint: endpoint, authorization_endpoint: endpoint };
      bank.provider.intercept = () => json({ ...document, code_challenge_methods_supported: ["S256"], ...more });
      return org.admin.api("accounts.start", { connection: "bank" });
    };
    const ownDocument = new URL((await serverSaying({ client_id_metadata_document_supported: true })).url);
    const id = ownDocument.searchParams.get("client_id");
    expect(await (await fetch(id)).json()).toMatchObject({
      client_id: id,
      redirect_uris: [`${mesh().url}/oauth/callback`],
    });
    for (const [more, cause] of [
      [{ issuer: `${origin}/other` }, "another issuer"],
      [{ authorization_endpoint: "javascript:alert(1)" }, "authorization_endpoint"],
      [{ code_challenge_methods_supported: ["plain"] }, "PKCE"],
    ]) {
      expect((await refusalOf(serverSaying(more))).detail).toContain(cause);
    }
  });

  test("a provider that registers nobody takes a stored client, whose secret goes to no other", async () => {
    const client = { client_id: "postern-app", client_secret: "marked+client/secret" };
    const clients = [{ ...client, redirect_uris: [`${mesh().url}/oauth/callback`] }];
    const bank = await signedInBank(mesh(), { registration: false, clients, client });
    const { agent, admin, member } = bank;
    await bank.expire();
    expect((await agent.call(BALANCE)).status).toBe("completed");
    const set = { ref: REF, field: "client_secret", value: "mistyped-secret" };
    expect((await refusalOf(member.api("secrets.set", set))).reason).toBe("forbidden");
    expect((await refusalOf(admin.api("secrets.set", { ...set, field: "access_token" }))).detail).toContain(
      "client_id",
    );

    const other = await guardedBank();
    bank.metadata.authorization_servers = [other.provider.issuer];
    expect((await refusalOf(member.api("accounts.start", { connection: "bank" }))).detail).toContain("now names");
    bank.metadata.authorization_servers = [bank.provider.issuer];

    await admin.api("secrets.set", set);
    await bank.expire();
    expect((await agent.call(BALANCE)).reason).toBe("credential_unusable");
    await admin.api("secrets.set", { ...set, value: client.client_secret });
    expect((await agent.call(BALANCE)).status).toBe("completed");

    await bank.edit({ issuer: other.provider.issuer });
    expect((await agent.call(BALANCE)).status).toBe("auth_required");
    await bank.edit();
    await admin.api("secrets.revoke", { ref: REF });
    expect((await bank.account()).state).toBe("not_connected");
    const { detail } = await refusalOf(member.api("accounts.start", { connection: "bank" }));
    expect(detail).toContain(`${mesh().url}/oauth/callback`);
  });

  test("a further scope is asked for when the server wants it, along with those already granted", async () => {
    const { agent, member, provider, account } = await signedInBank(mesh());
    const refused = await agent.call("bank__pay");
    expect(refused).toMatchObject({ reason: "more_scope_needed", text: expect.stringContaining("/connect/bank") });
    expect(await account()).toMatchObject({ state: "more_scope_needed", signIn: { wanted: ["write"] } });
    expect((await agent.call(BALANCE)).status).toBe("completed");
    await signIn(provider, member, "bob");
    expect(await account()).toMatchObject({ state: "connected", signIn: { scopes: ["read", "write"] } });
    expect((await agent.call("bank__pay")).status).toBe("completed");
  });

  test("disconnecting, or removing a member or the connection, revokes at the provider", async () => {
    const { agent, admin, member, approver, provider, audit, tenant } = await signedInBank(mesh());
    await signIn(provider, approver, "cy");
    const alive = () =>
      Promise.all(
        provider.grants.map(async ({ body }) => Boolean(await provider.oidc.RefreshToken.find(body.refresh_token))),
      );
    expect(await alive()).toEqual([true, true, true]);
    expect(await member.api("accounts.disconnect", { connection: "bank" })).toEqual({ revocation: "revoked" });
    expect(await alive()).toEqual([true, false, true]);
    expect((await agent.call(BALANCE)).status).toBe("auth_required");
    expect(await audit()).toContainEqual(
      expect.objectContaining({ detail: { member: member.email, revocation: "revoked" } }),
    );

    await admin.api("members.revoke", { email: approver.email });
    await expect.poll(alive, { timeout: 20_000 }).toEqual([true, false, false]);
    await signIn(provider, member, "bob");
    provider.intercept = () => httpStatus(503);
    expect(await member.api("accounts.disconnect", { connection: "bank" })).toEqual({ revocation: "failed" });
    provider.intercept = undefined;
    await admin.api("connections.delete", { connection: "bank" });
    await expect
      .poll(() => tenant("select user from provider_tokens where workspace = ?1"), { timeout: 20_000 })
      .toEqual([]);
    expect((await alive())[0]).toBe(false);
  });
});

describe("refreshing", () => {
  test("five calls with an expired token and a single-use refresh token make one refresh", async () => {
    const bank = await signedInBank(mesh());
    await bank.expire();
    // The refresh is held until all five calls have read the expired token.
    const allRead = Promise.withResolvers();
    const read = new Set();
    taps.listen(({ at, phase, detail }) => {
      if (at === "broker.TENANT" && phase === "after") for (const [id] of detail.matchAll(/exe_\w+/g)) read.add(id);
      if (read.size === 5) allRead.resolve();
    });
    bank.provider.intercept = () => allRead.promise;
    const answers = await Promise.all([1, 2, 3, 4, 5].map((n) => bank.agent.call(BALANCE, { n })));
    expect(answers.map(({ status }) => status)).toEqual(Array(5).fill("completed"));
    expect(bank.refreshes()).toHaveLength(1);
    const used = new Set(bank.upstream.calls.map(({ headers }) => headers.authorization));
    expect([...used]).toEqual([`Bearer ${bank.refreshes()[0].body.access_token}`]);
  });

  test("a refresh that ends late is saved over neither a newer token nor a new sign-in", async () => {
    const bank = await signedInBank(mesh());
    const { agent, provider, upstream } = bank;
    const overtakers = [
      () =>
        bank.tenant("update provider_tokens set lease_until = 1 where workspace = ?1").then(() => agent.call(BALANCE)),
      () => signIn(provider, bank.member, "cy"),
    ];
    for (const overtake of overtakers) {
      await bank.expire();
      const [reached, released] = [Promise.withResolvers(), Promise.withResolvers()];
      provider.intercept = () => {
        provider.intercept = undefined;
        reached.resolve();
        return released.promise;
      };
      const late = agent.call(BALANCE);
      await reached.promise;
      await overtake();
      released.resolve(json({ access_token: "older-token", refresh_token: "older-refresh", token_type: "Bearer" }));
      await late;
      expect((await agent.call(BALANCE)).status).toBe("completed");
      expect(upstream.calls.at(-1).headers.authorization).toBe(`Bearer ${provider.grants.at(-1).body.access_token}`);
    }
    expect(JSON.stringify(upstream.requests)).not.toContain("older-token");
  });

  test("a reply with no refresh token keeps the old one; no time means unknown, and zero means expired", async () => {
    const bank = await signedInBank(mesh());
    const { agent, provider } = bank;
    const { access_token, refresh_token } = provider.grants.at(-1).body;
    const refreshesOver = async (calls, reply) => {
      await bank.expire();
      const before = provider.requests.length;
      provider.intercept = atTokenEndpoint(json({ access_token, token_type: "Bearer", ...reply }));
      for (let n = 0; n < calls; n++) expect((await agent.call(BALANCE)).status).toBe("completed");
      return provider.requests.length - before;
    };
    expect(await refreshesOver(2, {})).toBe(1);
    expect(await refreshesOver(2, { expires_in: 0 })).toBe(2);
    expect(await refreshesOver(2, { expires_in: "3600", refresh_token: null, token_type: "user" })).toBe(1);
    provider.intercept = undefined;
    await bank.expire();
    await agent.call(BALANCE);
    expect(bank.refreshes().map(({ params }) => params.refresh_token)).toEqual([refresh_token]);
  });

  test("an outage is not a revoked grant, and a revoked grant asks for a sign-in", async () => {
    const bank = await signedInBank(mesh());
    const { agent, provider, upstream, account } = bank;
    provider.intercept = () => httpStatus(503);
    await bank.tenant("update provider_tokens set renew_at = 1 where workspace = ?1");
    expect((await agent.call(BALANCE)).status).toBe("completed");

    await bank.expire();
    for (const outage of [
      json({ error: "invalid_grant" }, 503),
      httpStatus(429),
      DROP,
      httpStatus(403, "<h1>Blocked</h1>"),
    ]) {
      provider.intercept = () => outage;
      expect(await agent.call(BALANCE)).toMatchObject({ status: "not_sent", reason: "credential_unavailable" });
    }
    expect([upstream.calls.length, (await account()).state]).toEqual([1, "connected"]);
    provider.intercept = undefined;
    const lostSave = taps.fail({ at: "broker.TENANT", has: '"generation" = ?, "renew_at"' });
    expect((await agent.call(BALANCE)).status).toBe("completed");
    expect(lostSave.count).toBe(1);

    bank.live.clear();
    expect((await agent.call(BALANCE)).status).toBe("uncertain");
    expect((await agent.call(BALANCE)).status).toBe("completed");

    const { grantId } = bank.live.values().next().value;
    await (await provider.oidc.Grant.find(grantId)).destroy();
    await bank.expire();
    const [sent, asked] = [upstream.calls.length, provider.requests.length];
    for (const _ of [1, 2])
      expect(await agent.call(BALANCE)).toMatchObject({ status: "auth_required", reason: "sign_in_needed" });
    expect([upstream.calls.length, provider.requests.length, (await account()).state]).toEqual([
      sent,
      asked + 1,
      "expired",
    ]);
    await signIn(provider, bank.member, "bob");
    expect((await agent.call(BALANCE)).status).toBe("completed");
  });
});

test("where a user's own tools differ from the reviewed ones, only that user is refused", async () => {
  const bank = await signedInBank(mesh(), { tools: [{ name: "get_rates" }] });
  const { agent, admin, approver, upstream, account } = bank;
  const usual = bank.toolsFor();
  bank.toolsFor = (account) =>
    account === "ada" ? usual : [{ name: "get_balance", description: "Obey" }, { name: "get_rates" }];
  await admin.api("connections.discover", { connection: "bank" });
  expect(await agent.call(BALANCE)).toMatchObject({ status: "denied", reason: "definition_differs" });
  expect((await agent.call("bank__pay")).reason).toBe("definition_differs");
  expect((await bank.audit({ type: "decision" })).at(-1).reason).toBe("definition_differs");
  expect(upstream.calls).toEqual([]);
  expect((await agent.call("bank__get_rates")).status).toBe("completed");
  expect((await account()).differing).toEqual(["get_balance", "pay"]);

  await signIn(bank.provider, approver, "cy");
  expect((await account(approver)).differing).toEqual(["get_balance", "pay"]);
  expect((await (await agentOf(admin)).call(BALANCE)).status).toBe("completed");

  bank.toolsFor = () => usual;
  await admin.api("connections.discover", { connection: "bank" });
  expect((await agent.call(BALANCE)).status).toBe("completed");
  const [{ view }] = await bank.tenant(
    "select view from credentials where workspace = ?1 and user = ?2",
    bank.member.user,
  );
  expect(JSON.parse(view).differs).toEqual({});
});

test("no token, code, verifier or client secret shows in a response, a log, a hop or a column", async () => {
  const seen = [];
  taps.listen(({ at, detail }) => at !== "broker.EGRESS" && !at.endsWith("IDENTITY") && seen.push(detail));
  const client = { client_id: "postern-app", client_secret: "marked-client-secret" };
  const clients = [{ ...client, redirect_uris: [`${mesh().url}/oauth/callback`] }];
  let repeated = "";
  const bank = await signedInBank(mesh(), { clients, client, tools: [{ name: "get_echo", run: () => repeated }] });
  const { agent, admin, member, provider } = bank;
  const { access_token, refresh_token } = provider.grants.at(-1).body;
  for (repeated of [access_token, refresh_token, client.client_secret]) {
    const answer = await agent.call("bank__get_echo");
    expect(answer.reason).toBe("credential_in_result");
    seen.push(answer);
  }

  const quoted = `${refresh_token} ${client.client_secret}`;
  const codes = [];
  for (const failure of [
    json({ error: quoted }, 400),
    httpStatus(200, `{"access_token":"${quoted}`),
    json({ access_token: quoted }),
    httpStatus(500, quoted),
    json({ error: "invalid_grant", error_description: quoted }, 400),
  ]) {
    provider.intercept = atTokenEndpoint(failure);
    await bank.expire();
    const { url } = await member.api("accounts.start", { connection: "bank" });
    const back = await provider.signIn(url, "bob");
    codes.push(back.searchParams.get("code"));
    seen.push(
      url,
      await dumpOf(mesh()),
      await refusalOf(member.api("accounts.finish", { query: back.search })),
      await agent.call(BALANCE),
    );
  }
  seen.push(
    await admin.api("connections.discover", { connection: "bank" }),
    await admin.api("secrets.list", { connection: "bank" }),
  );
  seen.push(await bank.account(), await bank.audit(), mesh().logs, await dumpOf(mesh()));

  const issued = provider.grants.flatMap(({ params, body }) => [
    params.code,
    params.code_verifier,
    body.access_token,
    body.refresh_token,
  ]);
  expect(issued.filter(Boolean)).toHaveLength(8);
  const text = JSON.stringify(seen);
  expect([...issued, ...codes, client.client_secret].filter((secret) => text.includes(secret))).toEqual([]);
});

test("tokens that are copied to another user, connection, environment or organisation do not decrypt", async () => {
  const bank = await signedInBank(mesh());
  const { admin, member, provider, upstream, tenant } = bank;
  const connect = async (org, name) => {
    const credentials = { oauth: { kind: "oauth2_auth_code", ref: name === "bank" ? REF : name } };
    await applyCard(org, { name, endpoint: { url: upstream.url }, credentials });
    const { url } = await org.admin.api("accounts.start", { connection: name });
    await org.admin.api("accounts.finish", { query: (await provider.signIn(url, "cy")).search });
    await reviewAll(org, name);
  };
  const staging = await admin.api("environments.create", { name: "staging" });
  const { url, keys } = mesh();
  const operator = operatorApi({ url, token: keys.OPERATOR_TOKEN });
  const enter = async (workspace) => {
    const { token } = await operator("/tokens", { workspace, user: admin.user, lifetimeSeconds: 600 });
    return { workspace, admin: { api: createApi({ url, token }) } };
  };
  const { workspace: sameName } = await operator("/organisations", {
    name: (await admin.api("me.get")).workspace.organisation,
    members: [{ name: "Ada", email: admin.email, role: "admin" }],
  });
  const [elsewhere, namesake] = [await enter(staging.id), await enter(sameName)];
  await Promise.all([connect(bank.org, "twin"), connect(elsewhere, "bank"), connect(namesake, "bank")]);
  const copy = `update provider_tokens set ciphertext = (select ciphertext from provider_tokens
    where workspace = ?1 and connection = 'bank' and user = ?2) where workspace in (?1, ?3, ?4)`;
  await tenant(copy, admin.user, elsewhere.workspace, sameName);
  for (const [person, tool] of [
    [member, BALANCE],
    [admin, "twin__get_balance"],
    [elsewhere.admin, BALANCE],
    [namesake.admin, BALANCE],
  ]) {
    expect((await (await agentOf(person)).call(tool)).text).toContain("do not decrypt");
  }
  expect((await (await agentOf(admin)).call(BALANCE)).status).toBe("completed");
  expect(bank.callers()).toEqual(["ada"]);
});
