import { Hono } from "hono";
import type { App } from "../env.ts";

export const bridgeRoutes: Hono<App> = new Hono<App>();
