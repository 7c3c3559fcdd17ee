import { afterAll, beforeAll, expect, test } from "vitest";
import { type Identity, startIdentity } from "../../test/support/identity.ts";
import { Browser } from "../../test/support/oauth.ts";
import { RATES } from "./limits.ts";

let identity: Identity;
beforeAll(async () => {
  identity = await startIdentity();
});
afterAll(() => identity.stop());

async function reachConsent({ email, password }: { email: string; password: string }, path: string, metadata?: object) {
  const client = await identity.client(path, metadata);
  const browser = new Browser();
  const start = await browser.open(client.authorizationUrl({ state: "a b&c+é" }));
  return { client, browser, start, consent: await browser.submit(start, "Sign in", { email, password }) };
}

test("the consent page shows the client's name as text, with where access goes", async () => {
  const member = await identity.member();
  const client_name = '<script>x</script> "Q"\u202e\u001b!';
  const { start, consent } = await reachConsent(member, `${member.path}/wiki`, { client_name });
  expect(consent.text).toContain('(not verified) “<script>x</script> "Q" !”');
  expect(consent.text).toContain("127.0.0.1:51212, a program on this device");
  expect(consent.text).toContain("the tools of wiki");
  expect(consent.text).not.toContain("admin API");
  for (const { html, headers } of [start, consent]) {
    expect(html).not.toContain("<script");
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
    expect(headers.get("cache-control")).toBe("no-store");
  }
});

test("consent for the admin API says so, and a member of two workspaces chooses one", async () => {
  const first = await identity.member();
  const [second, other] = [await identity.member(first), await identity.member()];
  const { client, browser, consent } = await reachConsent(first, "/api/v1");
  expect(consent.text).toContain("This grants admin API access");
  expect(consent.html.match(/type="radio"/g)).toHaveLength(2);
  expect((await browser.submit(consent, "Allow")).status).toBe(403);
  expect((await browser.submit(consent, "Allow", { endpoint: other.endpoint })).status).toBe(403);
  for (const { endpoint, workspace } of [first, second]) {
    const { body } = await client.redeem((await browser.submit(consent, "Allow", { endpoint })).url);
    expect((await identity.check(body.access_token, "/api/v1"))?.workspace.id).toBe(workspace);
  }
});

test("nobody can allow another member's URL", async () => {
  const [member, owner] = [await identity.member(), await identity.member()];
  const { browser, consent } = await reachConsent(member, owner.path);
  expect([consent.status, consent.text]).toEqual([403, expect.stringContaining("does not belong to that account")]);
  for (const { endpoint } of [member, owner]) {
    const body = new URLSearchParams({ decision: "allow", endpoint });
    expect((await browser.open(consent.url, { body, origin: identity.url })).status).toBe(403);
  }
  const again = await browser.submit(await browser.submit(consent, "Switch account"), "Sign in", owner);
  expect((await browser.submit(again, "Allow")).url.searchParams.has("code")).toBe(true);
});

test("a stored token for another member's URL is still refused", async () => {
  const [member, owner] = [await identity.member(), await identity.member()];
  const { access_token } = await (await identity.client(member.path)).grant(member);
  await identity.database
    .prepare("UPDATE oauth_access_token SET resources = json_array(?) WHERE user_id = ?")
    .bind(identity.url + owner.path, member.user)
    .run();
  expect(await identity.check(access_token, owner.path)).toBeNull();
});

test("Deny tells the client, and an earlier Allow never skips the page", async () => {
  const member = await identity.member();
  const { client, browser, consent } = await reachConsent(member, member.path);
  const { searchParams } = (await browser.submit(consent, "Deny")).url;
  expect(["error", "state", "code"].map((name) => searchParams.get(name))).toEqual(["access_denied", "a b&c+é", null]);
  expect((await browser.submit(consent, "Allow")).url.searchParams.get("state")).toBe("a b&c+é");
  expect((await browser.open(client.authorizationUrl({ prompt: "none" }))).url.pathname).toBe("/auth/consent");
});

test("forms from another origin, changed links and strangers get no code", async () => {
  const member = await identity.member();
  const { browser, start, consent } = await reachConsent(member, member.path);
  for (const origin of ["http://127.0.0.1:1", "null", ""]) {
    expect((await browser.submit(start, "Sign in", member, origin)).status).toBe(403);
    expect((await browser.submit(consent, "Allow", {}, origin)).status).toBe(403);
  }
  const changed = new URL(consent.url);
  changed.searchParams.set("resource", `${identity.url}/api/v1`);
  expect((await browser.open(changed)).text).toContain("expired or was changed");
  expect((await new Browser().submit(consent, "Allow")).url.pathname).toBe("/auth/sign-in");
  expect((await browser.open(`${identity.url}/auth/error?error=Call+us&error_description=Call+us`)).text).not.toContain(
    "Call us",
  );
});

test("the session cookie is hidden from scripts and is not sent with another site's forms", async () => {
  const member = await identity.member();
  const { start } = await reachConsent(member, member.path);
  const headers = { origin: identity.url };
  const response = await fetch(start.url, {
    method: "POST",
    body: new URLSearchParams(member),
    headers,
    redirect: "manual",
  });
  expect(response.status).toBe(303);
  expect(response.headers.get("set-cookie")?.split("; ")).toEqual(expect.arrayContaining(["HttpOnly", "SameSite=Lax"]));
});

test("a wrong password and an unknown email look alike, and guessing is limited", async () => {
  const member = await identity.member();
  const { browser, start } = await reachConsent(member, member.path);
  const attempt = (email: string, password: string) => browser.submit(start, "Sign in", { email, password });
  const unknown = await attempt("nobody@example.test", member.password);
  expect(unknown.text).toContain("The email or password is wrong.");
  expect((await attempt("", "")).text).toBe(unknown.text);
  for (let i = 0; i < RATES.passwordsPerAccountAndAddress.count; i++)
    expect((await attempt(member.email, "wrong")).text).toBe(unknown.text);
  expect((await attempt(member.email.toUpperCase(), member.password)).status).toBe(429);
  await identity.database.exec("UPDATE attempts SET expires_at = 1");
  expect((await attempt(member.email, member.password)).url.pathname).toBe("/auth/consent");
});

test("guesses at one account from many addresses are limited, and its owner still signs in from their own", async () => {
  const [member, other] = [await identity.member(), await identity.member()];
  const from = async (address: string, { email, password }: { email: string; password: string }) => {
    const response = await fetch(`${identity.url}/auth/sign-in`, {
      method: "POST",
      body: new URLSearchParams({ email, password }),
      headers: { origin: identity.url, "cf-connecting-ip": address },
      redirect: "manual",
    });
    return response.status;
  };
  expect(await from("192.0.2.1", member)).toBe(303);
  await identity.database
    .prepare("UPDATE attempts SET count = ? WHERE key GLOB 'passwordsPerAccount:*'")
    .bind(RATES.passwordsPerAccount.count - 1)
    .run();
  expect(await from("192.0.2.2", { ...member, password: "wrong" })).toBe(400);
  expect(await from("192.0.2.3", member)).toBe(429);
  expect(await from("192.0.2.3", other)).toBe(303);
  expect(await from("192.0.2.1", member)).toBe(303);
  await identity.database.exec("DELETE FROM attempts");
});
