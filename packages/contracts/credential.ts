import { z } from "zod";
import { Identifier, orElse } from "./fields.ts";

export const CredentialKind = z.enum(["none", "static", "oauth2_auth_code", "oauth2_cc", "ak_sk"]);
export type CredentialKind = z.infer<typeof CredentialKind>;

export const CredentialReference = z.strictObject({
  kind: CredentialKind,
  /** Empty only for the kind `none`. */
  ref: orElse(z.string().regex(/^(\w[\w./:@-]{0,255})?$/, "must be a name such as mcp/tracker"), ""),
  scope: orElse(z.enum(["workspace", "user"]), "workspace"),
  /** For `oauth2_cc` at a provider whose token endpoint is not the standard one. */
  exchanger: Identifier.optional(),
});
export type CredentialReference = z.infer<typeof CredentialReference>;
