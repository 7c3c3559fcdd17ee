import { createHash, generateKeyPairSync } from "node:crypto";
import { describe, expect, test } from "vitest";
import { findSecret, findSecretIn, maskSecrets, SECRET_FORMATS } from "./secrets.ts";

const noise = (bytes, seed = "") => createHash("shake256", { outputLength: bytes }).update(seed).digest();
const drawn = (alphabet, length) => [...noise(length)].map((byte) => alphabet[byte % alphabet.length]).join("");
const UPPER = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const letters = (length) => drawn(UPPER + UPPER.toLowerCase(), length);
const alnum = (length) => drawn(`${UPPER}${UPPER.toLowerCase()}0123456789`, length);
const hex = (length) => drawn("0123456789abcdef", length);
const pem = (key, type, more = {}) => key.privateKey.export({ type, format: "pem", ...more }).trim();
const HEADER = ["-----BEGIN", "PRIVATE KEY-----"].join(" ");

const SECRETS = {
  "private-key": pem(generateKeyPairSync("ed25519"), "pkcs8"),
  "putty-private-key": `Private-Lines: 1\n${alnum(48)}\nPrivate-MAC: ${hex(64)}`,
  "age-secret-key": `AGE-SECRET-KEY-1${drawn(UPPER, 58)}`,
  "postern-token": `pst_${noise(32).toString("base64url")}`,
  "aws-access-key": `AKIA${drawn(UPPER, 16)}`,
  "aws-secret-key": `aws_secret_access_key = ${alnum(40)}`,
  "azure-storage-key": `AccountKey=${noise(64).toString("base64")}`,
  "google-api-key": `AIzaSy${alnum(33)}`,
  "google-oauth-secret": `GOCSPX-${alnum(28)}`,
  "github-token": `ghp_${alnum(36)}`,
  "gitlab-token": `glpat-${alnum(20)}`,
  "slack-token": `xoxb-${"2851".repeat(3)}-${"9173".repeat(3)}-${alnum(24)}`,
  "slack-webhook": `hooks.slack.com/services/T${drawn(UPPER, 8)}/B${drawn(UPPER, 10)}/${alnum(24)}`,
  "stripe-live-key": `sk_live_${alnum(99)}`,
  "anthropic-key": `sk-ant-api03-${alnum(95)}`,
  "openai-key": `sk-proj-${alnum(156)}`,
  "hugging-face-token": `hf_${letters(34)}`,
  "npm-token": `npm_${alnum(36)}`,
  "pypi-token": `pypi-AgE${alnum(150)}`,
  "sendgrid-key": `SG.${alnum(22)}.${alnum(43)}`,
  "shopify-token": `shpat_${hex(32)}`,
  "digitalocean-token": `dop_v1_${hex(64)}`,
  "linear-key": `lin_api_${alnum(40)}`,
  "notion-token": `ntn_${"4".repeat(11)}${alnum(35)}`,
  "atlassian-token": `ATATT3${alnum(186)}`,
  "vault-token": `hvs.${alnum(95)}`,
};
const TOKEN = SECRETS["github-token"];

describe.each(SECRET_FORMATS)("%s", (format) => {
  const secret = SECRETS[format];

  test("is found alone, in prose, and after each kind of escape", () => {
    for (const before of ["", "use ", "密钥", "KEY_", "a\\n", "a\\u003d", "a%3D", "\u001b[1;32m"]) {
      expect(findSecret(`${before}${secret}`), before).toBe(format);
    }
  });

  test("is found in a key, a string, and JSON text within JSON text", () => {
    expect(findSecretIn({ [secret]: 1 })).toBe(format);
    expect(findSecretIn([{ a: [null, secret] }])).toBe(format);
    expect(findSecretIn({ text: JSON.stringify(JSON.stringify({ log: `line\n${secret}\n` })) })).toBe(format);
  });

  test("can be exempted, and is masked whole", () => {
    expect(findSecret(secret, format)).toBeNull();
    expect(maskSecrets(`a ${secret} b ${secret} c`)).toBe(`a [secret: ${format}] b [secret: ${format}] c`);
  });
});

test("private keys are found however they were saved", () => {
  const rsa = generateKeyPairSync("rsa", { modulusLength: 1024 });
  const keys = [
    pem(rsa, "pkcs1"),
    pem(rsa, "pkcs1", { cipher: "aes-128-cbc", passphrase: "p" }),
    pem(rsa, "pkcs8", { cipher: "aes-128-cbc", passphrase: "p" }),
    pem(generateKeyPairSync("ec", { namedCurve: "P-256" }), "sec1"),
  ];
  for (const key of keys) {
    for (const newline of ["\n", "\r\n", " ", "", "\n-", "\n    ", '" +\n"']) {
      expect(maskSecrets(`key${key.replaceAll("\n", newline)}.`)).toBe("key[secret: private-key].");
    }
    expect(findSecret(JSON.stringify(key).replaceAll("/", "\\/"))).toBe("private-key");
    expect(maskSecrets(key.slice(0, -40))).toBe("[secret: private-key]");
  }
});

test("neither an exemption nor a placeholder hides another secret", () => {
  expect(findSecretIn([`${SECRETS["private-key"]} ${TOKEN}`], "private-key")).toBe("github-token");
  expect(findSecret(`ghp_${"x".repeat(36)} ${TOKEN}`)).toBe("github-token");
});

test.each([
  ["prose", "Ask-project leads about the risk-admin-console-and-its-many-long-winded-settings-pages."],
  ["code", `if (pem.startsWith("${HEADER}")) return process.env.npm_config_user_agent ?? hf_hub_download();`],
  ["hashes", `${hex(40)} sha256:${hex(64)} sha512-${noise(64).toString("base64")}`],
  ["a UUID", "3f2b8c1e-9d4a-4f6b-a7c3-5e1d2b9a8c70"],
  ["a public key", generateKeyPairSync("ed25519").publicKey.export({ type: "spki", format: "pem" })],
  ["an image", `data:image/png;base64,${noise(1_500_000).toString("base64")}`],
  ["placeholders", `AKIA${"IOSFODNN7"}EXAMPLE ghp_${"x".repeat(36)} glpat-${"your_access_token_goes_here"} sk-...`],
  ["an elided key", `${HEADER}\nMIIE...\n${HEADER.replace("BEGIN", "END")}\n${hex(64)}`],
  ["test and publishable keys", `sk_test_${alnum(24)} pk_live_${alnum(24)}`],
  ["a presigned URL", `https://files.test/a?X-Amz-Credential=${SECRETS["aws-access-key"]}%2F20260101`],
])("%s can pass", (_name, text) => {
  expect(findSecret(text)).toBeNull();
  expect(maskSecrets(text)).toBe(text);
});

test("a secret is found after a megabyte of near misses, and an 8 MiB token does not overflow the stack", () => {
  for (const miss of [HEADER, "ghp_", "sk-", "AKIA", "xoxb-1", "\\"]) {
    expect(findSecret(`${miss.repeat(2 ** 20 / miss.length)} ${SECRETS["gitlab-token"]}`)).toBe("gitlab-token");
  }
  expect(maskSecrets(TOKEN + "a".repeat(8 * 2 ** 20))).toBe("[secret: github-token]");
});
