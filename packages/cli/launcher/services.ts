import { join } from "node:path";

export const ROOT: string = join(import.meta.dirname, "../../..");

/** The gateway is first, because Miniflare's first Worker is the one that answers on the port. */
export const SERVICES = ["gateway", "identity", "runtime", "broker", "egress"] as const;
export type Service = (typeof SERVICES)[number];

export function configPath(service: Service): string {
  return join(ROOT, service === "gateway" ? "" : `services/${service}`, "wrangler.toml");
}

export const DEFAULT_DATA_DIR: string = join(ROOT, ".postern");
