import { createHash } from "node:crypto";

/** OAuth access tokens are letters only, so none starts like this. */
export const PERSONAL_TOKEN_PREFIX = "pst_";

/** Goes before a grant's id, which is base64url and could otherwise begin like a command-line option. */
export const GRANT_PREFIX = "oauth_";

/** The form in which better-auth stores its tokens. Personal tokens are stored the same way. */
export function hashToken(token: string): string {
  return createHash("sha256").update(token).digest("base64url");
}
