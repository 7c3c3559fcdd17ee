import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createApi } from "#client/api";
import { Browser } from "../support/oauth.ts";
import { home, json, postern, start, startDev, text } from "./command.ts";

const file = join(home, "postern/login.json");
const saved = () => JSON.parse(readFileSync(file, "utf8"));

test("login signs in by the device flow, renews its token, and logout ends it at the gateway", async () => {
  const { url, members } = await startDev("data");
  const login = start(["login", `${url}/`]);
  const [page = ""] = /^http\S+/m.exec(await login.until("stderr", /^http\S+\n/m)) ?? [];
  const [code] = /[A-Z]{4}-[A-Z]{4}/.exec(await login.until("stderr", /code/));
  const browser = new Browser();
  const signIn = await browser.submit(await browser.open(page), "Continue", { code });
  const consent = await browser.submit(signIn, "Sign in", members[2]);
  expect(consent.text).toContain(`shows the code ${code}`);
  await browser.submit(consent, "Allow");
  expect(await login.finished).toMatchObject({ status: 0, stdout: expect.stringContaining("as member@example.test") });
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect((await json("whoami --data data")).email).toBe("admin@example.test");

  const first = saved();
  expect(first.expiresAt).toBeGreaterThan(Date.now());
  writeFileSync(file, JSON.stringify({ ...first, expiresAt: 0 }));
  expect((await json("whoami")).email).toBe("member@example.test");
  const renewed = saved();
  expect(renewed.accessToken).not.toBe(first.accessToken);

  await text("logout");
  expect(existsSync(file)).toBe(false);
  await expect(createApi({ url, token: renewed.accessToken })("me.get")).rejects.toMatchObject({
    problem: { status: 401 },
  });

  writeFileSync(file, JSON.stringify({ ...renewed, expiresAt: 0 }));
  expect(await postern("whoami")).toMatchObject({ status: 1, stderr: expect.stringContaining(`postern login ${url}`) });
});
