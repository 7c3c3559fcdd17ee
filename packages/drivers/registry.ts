import type { Driver } from "./driver.ts";
import { mcpDriver } from "./mcp/driver.ts";
import { sandboxDriver } from "./sandbox/driver.ts";

const DRIVERS: readonly Driver[] = [mcpDriver, sandboxDriver];

export const PROTOCOLS: readonly string[] = DRIVERS.map((driver) => driver.protocol);

export function driverFor(protocol: string): Driver | undefined {
  return DRIVERS.find((driver) => driver.protocol === protocol);
}
