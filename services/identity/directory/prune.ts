import { and, eq, lt, notExists } from "drizzle-orm";
import { REFRESH_TOKEN_SECONDS, UNUSED_CLIENT_SECONDS } from "../limits.ts";
import {
  oauthAccessToken,
  oauthClient,
  oauthConsent,
  oauthRefreshToken,
  session,
  verification,
} from "./auth-schema.ts";
import type { Directory } from "./database.ts";
import { endedGrants, personalTokens, signInAttempts } from "./schema.ts";

/** Deletes what has expired, and clients that registered long ago and hold nobody's consent. */
export async function prune(directory: Directory, now: number): Promise<void> {
  const consents = directory.select().from(oauthConsent).where(eq(oauthConsent.clientId, oauthClient.clientId));
  const registeredLongAgo = lt(oauthClient.createdAt, new Date(now - UNUSED_CLIENT_SECONDS * 1000));
  await directory.batch([
    directory.delete(oauthClient).where(and(registeredLongAgo, notExists(consents))),
    directory.delete(endedGrants).where(lt(endedGrants.endedAt, now - REFRESH_TOKEN_SECONDS * 1000)),
    ...[personalTokens, signInAttempts].map((table) => directory.delete(table).where(lt(table.expiresAt, now))),
    ...[oauthAccessToken, oauthRefreshToken, session, verification].map((table) =>
      directory.delete(table).where(lt(table.expiresAt, new Date(now))),
    ),
  ]);
}
