import { Hono } from "hono";
import type { App } from "../env.ts";

export const auditRoutes: Hono<App> = new Hono<App>();
