import { afterAll, beforeAll, expect, test } from "vitest";
import { type Identity, startIdentity } from "../../test/support/identity.ts";
import { Browser } from "../../test/support/oauth.ts";

let identity: Identity;
beforeAll(async () => {
  identity = await startIdentity();
});
afterAll(() => identity.stop());

async function granted() {
  const member = await identity.member();
  const client = await identity.client(member.path);
  const works = async (tokens: { access_token: string }) =>
    (await identity.check(tokens.access_token, member.path)) !== null;
  return { member, client, works, first: await client.grant(member) };
}

test("ten concurrent refreshes all succeed", async () => {
  const { client, works, first } = await granted();
  const answers = await Promise.all(Array.from({ length: 10 }, () => client.refresh(first.refresh_token)));
  expect(answers.map(({ status }) => status)).toEqual(Array(10).fill(200));
  expect(new Set(answers.map(({ body }) => body.refresh_token)).size).toBe(1);
  for (const { body } of answers) expect(await works(body)).toBe(true);
});

test("a spent refresh token that comes back late ends the grant", async () => {
  const { client, works, first } = await granted();
  const second = (await client.refresh(first.refresh_token)).body;
  await identity.database.exec("UPDATE oauth_refresh_token SET rotation_replay_expires_at = 1");
  expect((await client.refresh(first.refresh_token)).body.error).toBe("invalid_grant");
  expect([await works(first), await works(second)]).toEqual([false, false]);
});

test("revoking a refresh token ends the whole grant, whatever the hint", async () => {
  const { client, works, first } = await granted();
  const second = (await client.refresh(first.refresh_token)).body;
  expect([await works(first), await works(second)]).toEqual([true, true]);
  const revocation = { token: second.refresh_token, token_type_hint: "access_token" };
  expect((await client.send("revoke", revocation)).status).toBe(200);
  expect([await works(first), await works(second)]).toEqual([false, false]);
  expect((await client.refresh(second.refresh_token)).body.error).toBe("invalid_grant");
});

test("an access token is revoked by its own client only", async () => {
  const { member, client, works, first } = await granted();
  await (await identity.client(member.path)).send("revoke", { token: first.access_token });
  expect(await works(first)).toBe(true);
  await client.send("revoke", { token: first.access_token });
  expect(await works(first)).toBe(false);
});

test.each([
  ["a revocation", "INSERT INTO ended_grants VALUES (NEW.authorization_code_id, 0)"],
  ["better-auth's answer to a replay", "DELETE FROM oauth_refresh_token WHERE client_id = NEW.client_id"],
])("%s in the middle of a refresh wins", async (_, ending) => {
  const { client, first } = await granted();
  // Ends the grant after the old refresh token is spent and before the new one is stored.
  await identity.database
    .prepare(`CREATE TRIGGER interrupt AFTER UPDATE OF rotated_at ON oauth_refresh_token
      BEGIN ${ending}; END`)
    .run();
  const { body } = await client.refresh(first.refresh_token);
  await identity.database.exec("DROP TRIGGER interrupt");
  expect(body.error).toBe("invalid_grant");
});

test("signing out of the browser leaves an agent's tokens working", async () => {
  const member = await identity.member();
  const client = await identity.client(member.path);
  const browser = new Browser();
  const consent = await browser.submit(await browser.open(client.authorizationUrl()), "Sign in", member);
  const { body } = await client.redeem((await browser.submit(consent, "Allow")).url);

  const stale = new Browser();
  for (const [name, value] of browser.cookies) stale.cookies.set(name, value);
  expect((await browser.submit(consent, "Switch account")).url.pathname).toBe("/auth/sign-in");
  expect((await stale.open(client.authorizationUrl())).url.pathname).toBe("/auth/sign-in");
  expect(await identity.check(body.access_token, member.path)).not.toBeNull();
  expect((await client.refresh(body.refresh_token)).status).toBe(200);
});
