import { expect, test } from "vitest";
import { containsSecret } from "./leak.ts";

const LINE = "MHcCAQEEIBv1kq0Zx7uYw3Jm9TnR2sLd5GfH8aVc4XeKpQ6iOyWt";
const asciiJson = (text) =>
  JSON.stringify(text).replace(/[^\0-~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

test.each([
  "first line\nsecond line",
  "pässwörd-密码-🔑",
  "密码",
  `-----BEGIN KEY-----\r\n${LINE}\r\n-----END KEY-----`,
])("the environment value %j is found however JSON escapes it", (secret) => {
  for (const text of [secret, JSON.stringify(secret), asciiJson(secret), JSON.stringify(asciiJson(secret))]) {
    expect(containsSecret(`it is ${text}`, [secret])).toBe(true);
  }
});

test("one line of a key counts, and the ordinary words around it do not", () => {
  const secrets = [`-----BEGIN KEY-----\n${LINE}\n-----END KEY-----`, '{"type": "service_account", "pin": "4411"}'];
  expect(containsSecret(LINE, secrets)).toBe(true);
  expect(containsSecret('A key starts with -----BEGIN, and the type is "service_account", as usual', secrets)).toBe(
    false,
  );
});
