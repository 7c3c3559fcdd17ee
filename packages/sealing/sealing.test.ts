import { inspect } from "node:util";
import { afterEach, expect, test, vi } from "vitest";
import { hmacHex, randomKey, sameSecret, sha256Hex } from "./hash.ts";
import { Keyring } from "./keyring.ts";
import { generateSealingKeys, openSealed, sealTo } from "./transit.ts";

const [older, newer] = [randomKey(), randomKey()];
const CONTEXT = ["org", "ann"];

afterEach(() => vi.useRealTimers());

test("digests match the published vectors", () => {
  expect(sha256Hex("abc")).toBe("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  expect(hmacHex("Jefe", "what do ya want for nothing?")).toBe(
    "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
  );
  expect([sameSecret("a", "a"), sameSecret("a", "ab"), sameSecret("", "a")]).toEqual([true, false, false]);
});

test.each(["", "pässword 密钥 😀"])("a record of %j opens only in its own context", (secret) => {
  const keyring = new Keyring(newer);
  const record = keyring.encrypt(secret, CONTEXT);
  expect(keyring.decrypt(record, CONTEXT)).toBe(secret);
  expect(keyring.encrypt(secret, CONTEXT)).not.toBe(record);
  for (const other of [["org", "eve"], ["orga", "nn"], ["org,ann"], []]) {
    expect(() => keyring.decrypt(record, other)).toThrow();
  }
});

test("a record with any byte changed or cut does not open", () => {
  const keyring = new Keyring(newer);
  const parts = keyring.encrypt("secret", CONTEXT).split(".");
  for (const part of [2, 3]) {
    const bytes = Buffer.from(parts[part], "base64url");
    for (const [at, byte] of bytes.entries()) {
      for (const damaged of [bytes.with(at, byte ^ 1), bytes.subarray(0, at)]) {
        const record = parts.with(part, Buffer.from(damaged).toString("base64url")).join(".");
        expect(() => keyring.decrypt(record, CONTEXT)).toThrow();
      }
    }
  }
});

test("the newest key encrypts and any decrypts", () => {
  const both = new Keyring(`${newer}, ${older}\n`);
  expect(both.decrypt(new Keyring(older).encrypt("a", CONTEXT), CONTEXT)).toBe("a");
  expect(new Keyring(newer).decrypt(both.encrypt("b", CONTEXT), CONTEXT)).toBe("b");
  expect(() => new Keyring(older).decrypt(both.encrypt("b", CONTEXT), CONTEXT)).toThrow("has no key");
});

test("a keyring takes one to five whole keys", () => {
  const keys = (count) => Array.from({ length: count }, randomKey).join();
  expect(() => new Keyring(keys(5))).not.toThrow();
  expect(() => new Keyring(keys(6))).toThrow("1 to 5 keys");
  for (const bad of ["", newer.slice(2)]) expect(() => new Keyring(bad)).toThrow("32 bytes");
});

test("a sealed secret opens for its receiver and context, for five minutes, and no error holds it", async () => {
  const [receiver, other] = [await generateSealingKeys(), await generateSealingKeys()];
  const sealed = await sealTo(receiver.publicKey, "hunter2", CONTEXT);
  expect(await openSealed(receiver.privateKey, sealed, CONTEXT)).toBe("hunter2");
  const failure = (key, context) => openSealed(key, sealed, context).catch((error) => error);
  const errors = [await failure(other.privateKey, CONTEXT), await failure(receiver.privateKey, ["org", "eve"])];
  vi.setSystemTime(Date.now() + 301_000);
  errors.push(await failure(receiver.privateKey, CONTEXT));
  for (const error of errors) {
    expect(error).toBeInstanceOf(Error);
    expect(inspect(error, { depth: null })).not.toContain("hunter2");
  }
});
