import { createHash } from "node:crypto";

/** OAuth access tokens are letters only, so none starts like this. */
export const PERSONAL_TOKEN_PREFIX = "pst_";

/** The client id of the command line, and of any personal token for the admin API. */
export const COMMAND_LINE = { client: "postern-cli", name: "Postern command line" } as const;

/** The form in which better-auth stores its tokens. Personal tokens are stored the same way. */
export function hashToken(token: string): string {
  return createHash("sha256").update(token).digest("base64url");
}
