import { Hono } from "hono";
import type { App } from "../env.ts";

export const operatingRoutes: Hono<App> = new Hono<App>();
