import { join } from "node:path";
import { DIST } from "./cache.ts";

/** The folder that the gateway's wrangler.toml serves. */
export const DASHBOARD: string = join(DIST, "dashboard");

export async function buildDashboard(): Promise<void> {}
