import type { Driver } from "./driver.ts";
import * as protocols from "./protocols.ts";

const DRIVERS: readonly Driver[] = Object.values(protocols);

export const PROTOCOLS: readonly string[] = DRIVERS.map((driver) => driver.protocol);

export function driverFor(protocol: string): Driver | undefined {
  return DRIVERS.find((driver) => driver.protocol === protocol);
}
