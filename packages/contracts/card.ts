import { z } from "zod";
import { orElse } from "./fields.ts";
import {
  DEFAULT_UPSTREAM_TIMEOUT_SECONDS,
  MAX_TOOL_NAME_CHARS,
  MAX_TOOLS_PER_CONNECTION,
  MAX_UPSTREAM_TIMEOUT_SECONDS,
} from "./limits.ts";
import { CardPolicy, TeamName } from "./policy.ts";
import { PinnedReview } from "./review.ts";

// A card in its one normal form. #cards/load takes the other spellings, and checks what spans several fields.

const Identifier = z
  .string()
  .regex(
    /^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$/,
    "must be up to 64 ASCII letters, digits, dots, dashes and underscores, and start with a letter or digit",
  );

export const ConnectionName = Identifier;
export type ConnectionName = z.infer<typeof ConnectionName>;

const FieldName = z.string().regex(/^[\w.-]{1,128}$/, "must be ASCII letters, digits, dots, dashes and underscores");

const Format = z.string().refine((text) => text.includes("{value}"), "must contain {value}, where the secret goes");

export const Binding = z.discriminatedUnion(
  "source",
  [
    z.strictObject({ source: z.literal("literal"), value: z.string() }),
    z.strictObject({
      source: z.literal("credential"),
      credential: FieldName,
      field: FieldName,
      format: orElse(Format, "{value}"),
    }),
  ],
  "must be literal or credential",
);
export type Binding = z.infer<typeof Binding>;

export const Transport = z.enum(["streamable_http", "sse", "websocket", "stdio"]);
export type Transport = z.infer<typeof Transport>;

const Endpoint = z.strictObject({
  transport: orElse(Transport, "stdio"),
  url: orElse(z.string().trim().max(2048).nullable(), null),
  http_timeout: orElse(z.number().positive().max(MAX_UPSTREAM_TIMEOUT_SECONDS), DEFAULT_UPSTREAM_TIMEOUT_SECONDS),
  headers: orElse(z.record(z.string(), Binding), {}),
  command: orElse(z.string().nullable(), null),
  args: orElse(z.array(z.string()), []),
  env: orElse(z.record(z.string(), Binding), {}),
  cwd: orElse(z.string().nullable(), null),
  bridge: orElse(Identifier.nullable(), null),
});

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

const ToolName = z.string().min(1).max(MAX_TOOL_NAME_CHARS);
const ExactToolName = ToolName.regex(/^[^*]*$/, "must be an exact name, since * is not a wildcard here");

const Config = z.strictObject({
  display_name: orElse(z.string().max(256), ""),
  description: orElse(z.string().max(4096), ""),
  /** Null offers every tool. */
  tools: orElse(z.array(ExactToolName).max(MAX_TOOLS_PER_CONNECTION).nullable(), null),
});

export const Card = z.strictObject({
  name: ConnectionName,
  protocol: z.string().regex(/^[a-z][a-z0-9_-]{0,31}$/, "must be a driver's name in lower case, such as mcp"),
  endpoint: orElse(Endpoint, {}),
  credentials: orElse(z.record(FieldName, CredentialReference), {}),
  config: orElse(Config, {}),
  enabled: z.boolean().default(true),
  /** Null admits everyone. */
  teams: orElse(z.array(TeamName).max(100).nullable(), null),
  policy: orElse(CardPolicy, {}),
  reviews: orElse(z.record(ToolName, PinnedReview), {}),
});
export type Card = z.infer<typeof Card>;
