import type { Context } from "hono";
import type { Caller } from "#contracts/identity";
import type { App } from "../env.ts";
import { problem } from "../problem.ts";

export function bearerOf(c: Context<App>): string | undefined {
  return /^Bearer +(\S{1,1024})$/i.exec(c.req.header("authorization") ?? "")?.[1];
}

/** Who holds the token for exactly this path, asked of identity every time, or the 401 that starts a sign-in. */
export async function authenticate(c: Context<App>, path: string): Promise<Caller | Response> {
  const token = bearerOf(c);
  const caller = token === undefined ? null : await c.env.IDENTITY.checkToken(token, path);
  if (caller) return caller;
  // RFC 6750, section 3.1: a request with no token gets no error code.
  const error = token === undefined ? "" : 'error="invalid_token", ';
  const metadata = `${c.env.PUBLIC_URL}/.well-known/oauth-protected-resource${path}`;
  return problem(
    { reason: "unauthenticated" },
    { "www-authenticate": `Bearer ${error}resource_metadata="${metadata}"` },
  );
}
