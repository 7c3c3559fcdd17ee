import { createHash } from "node:crypto";
import { auth as authV2 } from "@modelcontextprotocol/client";
import { auth as authV1 } from "@modelcontextprotocol/sdk/client/auth.js";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { type Identity, startIdentity } from "../../test/support/identity.ts";
import { Browser, playBrowser, signIn } from "../../test/support/oauth.ts";

let identity: Identity;
beforeAll(async () => {
  identity = await startIdentity();
});
afterAll(() => identity.stop());

test.each([
  ["v1", authV1],
  ["v2", authV2],
] as const)("the %s SDK signs in and refreshes, each token for exactly one URL", async (sdk, auth) => {
  const member = await identity.member();
  const paths = [member.path, `${member.path}/wiki.v2`, "/api/v1"];
  for (const path of paths) {
    const url = identity.url + path;
    const { provider, tokens } = await signIn({ ...member, url, sdk });
    const caller = await identity.check(tokens.access_token, path);
    expect(caller).toEqual({
      workspace: await identity.rpc("findWorkspace", member.workspace),
      user: member.user,
      endpoint: member.endpoint,
      client: provider.clientInformation()?.client_id,
      clientName: "Test agent",
      session: expect.stringMatching(/^oauth_[0-9a-f]{24}$/),
      channel: path === "/api/v1" ? "cli" : "mcp",
    });
    for (const other of paths.filter((p) => p !== path))
      expect(await identity.check(tokens.access_token, other)).toBeNull();
    expect(await identity.check(String(tokens.refresh_token), path)).toBeNull();

    expect(await auth(provider, { serverUrl: url })).toBe("AUTHORIZED");
    expect(provider.tokens()?.access_token).not.toBe(tokens.access_token);
    expect(await identity.check(String(provider.tokens()?.access_token), path)).toEqual(caller);
  }
});

test("better-auth stores an access token in the form that checkTokens reads", async () => {
  const member = await identity.member();
  const client = await identity.client(member.path);
  const { access_token, expires_at } = await client.grant(member);
  const hash = createHash("sha256").update(access_token).digest("base64url");
  expect(access_token).toMatch(/^[A-Za-z]{32}$/);
  expect(
    await identity.database.prepare("SELECT * FROM oauth_access_token WHERE token = ?").bind(hash).first(),
  ).toMatchObject({
    client_id: client.id,
    user_id: member.user,
    reference_id: (await identity.check(access_token, member.path))?.session,
    resources: `["${identity.url}${member.path}"]`,
    authorization_code_id: expect.any(String),
    refresh_id: expect.any(String),
    expires_at: expires_at * 1000,
    revoked: null,
  });
});

test("metadata is served wherever clients look, and only for real kinds of URL", async () => {
  const known = "/.well-known/oauth-authorization-server";
  for (const path of [known, `${known}/auth`, `${known}/mcp/ep_1`, `/auth${known}`]) {
    const response = await fetch(identity.url + path);
    expect(response.headers.get("access-control-allow-origin")).toBe("*");
    expect(await response.json()).toMatchObject({
      issuer: `${identity.url}/auth`,
      code_challenge_methods_supported: ["S256"],
    });
  }
  for (const path of ["", "/mcp", "/mcp/a/b/c", "/mcp/a/-b", "/mcp/a/%62", "/api/v2"]) {
    expect((await fetch(`${identity.url}/.well-known/oauth-protected-resource${path}`)).status).toBe(404);
  }
});

test.each(["sign-up/email", "sign-in/email", "oauth2/consent", "oauth2/create-client", "oauth2/introspect"])(
  "better-auth's own %s is not served",
  async (path) => {
    expect((await fetch(`${identity.url}/auth/${path}`, { method: "POST", body: "{}" })).status).toBe(404);
  },
);

test.each([
  ["http://localhost/callback", "http://localhost:51212/callback", true],
  ["http://127.0.0.1:1234/callback", "http://127.0.0.1:51212/callback", true],
  ["http://[::1]/callback", "http://[::1]:51212/callback", true],
  ["https://app.example.test/callback", "https://app.example.test/callback", true],
  ["editor://example.test/callback", "editor://example.test/callback", true],
  ["http://localhost/callback", "http://localhost:51212/other", false],
  ["https://app.example.test/callback", "https://app.example.test:8443/callback", false],
  ["https://app.example.test/callback", "https://app.example.test/callback/more", false],
])("a client that registered %s may use %s: %s", async (registered, redirect_uri, allowed) => {
  const member = await identity.member();
  const client = await identity.client(member.path, { redirect_uris: [registered] });
  const visit = playBrowser(client.authorizationUrl({ redirect_uri }), member);
  if (allowed) expect((await client.redeem(await visit, { redirect_uri })).status).toBe(200);
  else await expect(visit).rejects.toThrow("not one that the application registered");
});

test.each([
  [{ redirect_uris: [] }, "redirect_uris"],
  [{ redirect_uris: ["http://app.example.test/callback"] }, "https"],
  [{ redirect_uris: ["javascript:void(0)"] }, "javascript"],
  [{ client_name: "x".repeat(201) }, "client_name"],
  [{ token_endpoint_auth_method: "private_key_jwt" }, "token_endpoint_auth_method"],
])("registering %o is refused with the cause", async (metadata, cause) => {
  const { status, body } = await identity.register(metadata);
  expect([status, body.error_description]).toEqual([400, expect.stringContaining(cause)]);
});

test("registration keeps no URL that the server would fetch", async () => {
  const uri = "https://app.example.test/x";
  const { status, body } = await identity.register({ jwks_uri: uri, backchannel_logout_uri: uri, logo_uri: null });
  expect(status).toBe(201);
  expect(JSON.stringify(body)).not.toContain(uri);
});

test("malformed bodies get an OAuth error", async () => {
  const form = (text: string) => new URLSearchParams(text);
  const answers = [
    await identity.post("register", "{"),
    await identity.post("register", " ".repeat(65 * 1024)),
    await identity.post("token", "{}"),
    await identity.post("token", form("")),
    await identity.post("token", form("grant_type=password&client_id=x")),
    await identity.post("token", form("grant_type=refresh_token&refresh_token=x&client_id=x")),
  ];
  expect(answers.map(({ status, body }) => `${status} ${body.error}`)).toEqual([
    "400 invalid_client_metadata",
    "413 invalid_request",
    "400 invalid_request",
    "400 invalid_request",
    "400 unsupported_grant_type",
    "400 invalid_client",
  ]);
});

test("a client with a secret must present it, and unknown scopes are ignored", async () => {
  const member = await identity.member();
  const scope = "openid mcp:tools";
  const client = await identity.client(member.path, { token_endpoint_auth_method: "client_secret_post", scope });
  const callback = await playBrowser(client.authorizationUrl({ scope }), member);
  expect((await client.redeem(callback, { client_secret: "wrong" })).body.error).toBe("invalid_client");
  const { body } = await client.redeem(callback, { client_secret: client.secret });
  expect(body.scope).toBe("offline_access");
  expect((await client.refresh(body.refresh_token, { client_secret: client.secret, scope })).status).toBe(200);
});

test("authorization needs S256 and exactly one resource of this gateway", async () => {
  const member = await identity.member();
  const client = await identity.client(member.path);
  const open = (url: string) => new Browser().open(url);
  for (const change of [{ code_challenge_method: "plain" }, { code_challenge: "", code_challenge_method: "" }]) {
    expect((await open(client.authorizationUrl(change))).url.searchParams.get("error")).toBe("invalid_request");
  }
  expect((await open(client.authorizationUrl({ resource: "" }))).text).toContain('no "resource"');
  expect((await open(`${client.authorizationUrl()}&resource=${identity.url}/api/v1`)).text).toContain("more than one");
  const { url } = identity;
  for (const resource of [url, `${url}/mcp/ep_none`, `${url}${member.path}/`, `https://example.test${member.path}`]) {
    expect((await open(client.authorizationUrl({ resource }))).text).toContain("not a URL of this gateway");
  }
});

test("a code needs its verifier, keeps its audience, and ends its grant if it is used twice", async () => {
  const member = await identity.member();
  await (await identity.client("/api/v1")).grant(member);
  const client = await identity.client(member.path);
  const callback = await playBrowser(client.authorizationUrl(), member);
  const wider = { resource: `${identity.url}/api/v1` };
  expect((await client.redeem(callback, { code_verifier: "x".repeat(43) })).body.error).toBe("invalid_grant");
  expect((await client.redeem(callback, wider)).body.error).toBe("invalid_target");
  const { body } = await client.redeem(callback);
  expect((await client.refresh(body.refresh_token, wider)).body.error).toBe("invalid_target");
  expect(await identity.check(body.access_token, member.path)).not.toBeNull();
  expect((await client.redeem(callback)).body.error).toBe("invalid_grant");
  expect(await identity.check(body.access_token, member.path)).toBeNull();
});

test.each([
  ["AUTH_SECRET", ""],
  ["SIGN_UP", "false"],
  ["PUBLIC_URL", "https://postern.example.test/"],
])("with %s set to %j, nothing is served and the answer says why", async (name, value) => {
  const broken = await startIdentity({ [name]: value });
  onTestFinished(() => broken.stop());
  const { status, body } = await broken.register();
  expect([status, body.error_description]).toEqual([500, expect.stringContaining(name)]);
});
