import { createHmac, hash, randomBytes, timingSafeEqual } from "node:crypto";

export function sha256Hex(data: string | Uint8Array): string {
  return hash("sha256", data);
}

export function hmacHex(key: string | Uint8Array, data: string): string {
  return createHmac("sha256", key).update(data).digest("hex");
}

/** Compares two secrets in a time that says nothing of where they differ. */
export function sameSecret(a: string, b: string): boolean {
  return timingSafeEqual(Buffer.from(sha256Hex(a)), Buffer.from(sha256Hex(b)));
}

/** 256 random bits as base64url: the form of every symmetric key. */
export function randomKey(): string {
  return randomBytes(32).toString("base64url");
}

/** An identifier such as `exe_3f9c…`, with 96 random bits. */
export function randomId(prefix: string): string {
  return `${prefix}_${randomBytes(12).toString("hex")}`;
}
