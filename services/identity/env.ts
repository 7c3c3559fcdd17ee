import { MIN_AUTH_SECRET_CHARS } from "./limits.ts";

export interface Env {
  DIRECTORY: D1Database;
  /** The gateway's origin, with no trailing slash. */
  PUBLIC_URL: string;
  AUTH_SECRET: string;
}

/** What is wrong with the deployment, if anything. Given no secret, better-auth would sign with a published one. */
export function misconfiguration({ PUBLIC_URL = "", AUTH_SECRET = "" }: Partial<Env>): string | null {
  if (AUTH_SECRET.length < MIN_AUTH_SECRET_CHARS) {
    return `AUTH_SECRET must have at least ${MIN_AUTH_SECRET_CHARS} characters.`;
  }
  if (URL.parse(PUBLIC_URL)?.origin !== PUBLIC_URL) {
    return "PUBLIC_URL must be an origin, such as https://postern.example.com, with no trailing slash.";
  }
  return null;
}
