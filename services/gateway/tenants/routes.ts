import { Hono } from "hono";
import type { App } from "../env.ts";

export const tenantRoutes: Hono<App> = new Hono<App>();
