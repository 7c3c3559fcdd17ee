import { eq, sql } from "drizzle-orm";
import { MAX_FAILED_SIGN_INS, SIGN_IN_WINDOW_SECONDS } from "../limits.ts";
import type { Directory } from "./database.ts";
import { signInAttempts } from "./schema.ts";

/** Counts an attempt before its password is checked, so that parallel guesses count too. False over the limit. */
export async function admitAttempt(directory: Directory, key: string, now: number): Promise<boolean> {
  const expiresAt = now + SIGN_IN_WINDOW_SECONDS * 1000;
  const lapsed = sql`${signInAttempts.expiresAt} <= ${now}`;
  const { count } = await directory
    .insert(signInAttempts)
    .values({ key, count: 1, expiresAt })
    .onConflictDoUpdate({
      target: signInAttempts.key,
      set: {
        count: sql`iif(${lapsed}, 1, ${signInAttempts.count} + 1)`,
        expiresAt: sql`iif(${lapsed}, ${expiresAt}, ${signInAttempts.expiresAt})`,
      },
    })
    .returning({ count: signInAttempts.count })
    .get();
  return count <= MAX_FAILED_SIGN_INS;
}

export async function forgetAttempts(directory: Directory, key: string): Promise<void> {
  await directory.delete(signInAttempts).where(eq(signInAttempts.key, key));
}
