import { Hono } from "hono";
import type { App } from "../env.ts";

export const credentialRoutes: Hono<App> = new Hono<App>();
