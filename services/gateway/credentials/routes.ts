import { Hono } from "hono";
import { CLIENT_METADATA_PATH, clientMetadata } from "#contracts/credential";
import type { App } from "../env.ts";

export const credentialRoutes: Hono<App> = new Hono<App>().get(CLIENT_METADATA_PATH, (c) => {
  const { PUBLIC_URL } = c.env;
  const document = { client_id: PUBLIC_URL + CLIENT_METADATA_PATH, ...clientMetadata(PUBLIC_URL) };
  return c.json(document, 200, { "cache-control": "public, max-age=3600" });
});
