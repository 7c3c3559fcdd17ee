import { randomId, randomKey } from "#sealing/hash";
import { audienceOfPath, isOpenTo } from "../audience.ts";
import type { Directory } from "../directory/database.ts";
import { findEndpoint, type Member } from "../directory/members.ts";
import { personalTokens } from "../directory/schema.ts";
import { MAX_PERSONAL_TOKEN_SECONDS } from "../limits.ts";
import { hashToken, PERSONAL_TOKEN_PREFIX } from "./format.ts";

export interface TokenRequest extends Member {
  path: string;
  lifetimeSeconds: number;
}

export interface IssuedToken {
  id: string;
  token: string;
  expiresAt: number;
}

export async function issueToken(
  directory: Directory,
  request: TokenRequest,
  now: number,
): Promise<IssuedToken | null> {
  const { path, lifetimeSeconds } = request;
  if (!Number.isInteger(lifetimeSeconds) || lifetimeSeconds < 1 || lifetimeSeconds > MAX_PERSONAL_TOKEN_SECONDS) {
    throw new RangeError(`A token lasts a whole number of seconds, from 1 to ${MAX_PERSONAL_TOKEN_SECONDS}.`);
  }
  const audience = audienceOfPath(path);
  const endpointId = await findEndpoint(directory, request);
  if (!audience || !endpointId || !isOpenTo(audience, endpointId)) return null;

  const id = randomId("tok");
  const token = PERSONAL_TOKEN_PREFIX + randomKey();
  const expiresAt = now + lifetimeSeconds * 1000;
  await directory.insert(personalTokens).values({ id, hash: hashToken(token), endpointId, path, expiresAt });
  return { id, token, expiresAt };
}
