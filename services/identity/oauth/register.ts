import { z } from "zod";
import type { Env } from "../env.ts";
import { MAX_CLIENT_NAME_CHARS } from "../limits.ts";
import { plainName } from "../plain-name.ts";
import { oauthError } from "./error.ts";
import { askLibrary } from "./library.ts";
import { CLIENT_AUTH_METHODS } from "./metadata.ts";
import { REGISTER_PATH } from "./paths.ts";

/** Other fields are ignored, as RFC 7591 allows. Among them are the URLs that better-auth would fetch. */
export const Registration = z.object({
  redirect_uris: z.array(z.string()).min(1),
  client_name: z
    .string()
    .max(MAX_CLIENT_NAME_CHARS)
    .nullish()
    .transform((name) => plainName(name ?? "") || undefined),
  token_endpoint_auth_method: z
    .enum(CLIENT_AUTH_METHODS)
    .nullish()
    .transform((method) => method ?? undefined),
});

export async function register(request: Request, env: Env): Promise<Response> {
  const json: unknown = await request.json().catch(() => undefined);
  if (json === undefined) return oauthError("invalid_client_metadata", "The body is not JSON.");
  const parsed = Registration.safeParse(json);
  if (!parsed.success) {
    const faults = parsed.error.issues.map(({ path, message }) => `${path.join(".") || "body"}: ${message}`);
    return oauthError("invalid_client_metadata", faults.join("; "));
  }
  const body = { ...parsed.data, grant_types: ["authorization_code", "refresh_token"] };
  return askLibrary(env, REGISTER_PATH, { from: request, body });
}
