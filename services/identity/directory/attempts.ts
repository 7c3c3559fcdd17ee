import { eq, sql } from "drizzle-orm";
import { hmacHex } from "#sealing/hash";
import type { Env } from "../env.ts";
import { RATES } from "../limits.ts";
import { openDirectory } from "./database.ts";
import { attempts } from "./schema.ts";

export type Rate = keyof typeof RATES;

/** Cloudflare sets this header itself. One IPv6 subscriber has a whole /64. */
export function addressOf(request: Request): string {
  const address = request.headers.get("cf-connecting-ip") ?? "";
  if (!address.includes(":")) return address;
  const [head = [], tail = []] = address.split("::").map((part) => part.split(":").filter(Boolean));
  return [...head, ...Array(Math.max(0, 8 - head.length - tail.length)).fill("0"), ...tail].slice(0, 4).join(":");
}

const keyOf = (env: Env, rate: Rate, who: string[]) => `${rate}:${hmacHex(env.AUTH_SECRET, JSON.stringify(who))}`;

/** Counts an attempt before it is made, so that parallel ones count too. Over the limit, the seconds to wait. */
export async function countAttempt(env: Env, rate: Rate, ...who: string[]): Promise<number> {
  const now = Date.now();
  const expiresAt = now + RATES[rate].seconds * 1000;
  const lapsed = sql`${attempts.expiresAt} <= ${now}`;
  const counted = await openDirectory(env)
    .insert(attempts)
    .values({ key: keyOf(env, rate, who), count: 1, expiresAt })
    .onConflictDoUpdate({
      target: attempts.key,
      set: {
        count: sql`iif(${lapsed}, 1, ${attempts.count} + 1)`,
        expiresAt: sql`iif(${lapsed}, ${expiresAt}, ${attempts.expiresAt})`,
      },
    })
    .returning()
    .get();
  return counted.count <= RATES[rate].count ? 0 : Math.ceil((counted.expiresAt - now) / 1000);
}

export async function forgetAttempts(env: Env, rate: Rate, ...who: string[]): Promise<void> {
  await openDirectory(env)
    .delete(attempts)
    .where(eq(attempts.key, keyOf(env, rate, who)));
}
