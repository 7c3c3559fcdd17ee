export interface Env {
  DIRECTORY: D1Database;
  /** The gateway's origin, with no trailing slash. */
  PUBLIC_URL: string;
  AUTH_SECRET: string;
}
