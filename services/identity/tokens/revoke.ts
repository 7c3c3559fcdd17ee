import { and, eq } from "drizzle-orm";
import { oauthRefreshToken } from "../directory/auth-schema.ts";
import type { Directory } from "../directory/database.ts";
import { findEndpoint, type Member } from "../directory/members.ts";
import { endedGrants, personalTokens } from "../directory/schema.ts";
import { GRANT_PREFIX } from "./format.ts";

export interface Revocation extends Member {
  session: string;
}

export async function revokeSession(directory: Directory, request: Revocation, now: number): Promise<boolean> {
  const endpoint = await findEndpoint(directory, request);
  if (!endpoint) return false;

  if (!request.session.startsWith(GRANT_PREFIX)) {
    const theirs = and(eq(personalTokens.id, request.session), eq(personalTokens.endpointId, endpoint));
    return (await directory.delete(personalTokens).where(theirs).returning({ id: personalTokens.id })).length > 0;
  }

  // Every grant has a refresh token, because every grant has the offline_access scope.
  const id = request.session.slice(GRANT_PREFIX.length);
  const theirs = and(eq(oauthRefreshToken.authorizationCodeId, id), eq(oauthRefreshToken.referenceId, endpoint));
  if ((await directory.$count(oauthRefreshToken, theirs)) === 0) return false;
  await directory.insert(endedGrants).values({ id, endedAt: now }).onConflictDoNothing();
  return true;
}
