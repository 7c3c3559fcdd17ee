import type { DriverContext } from "../driver.ts";
import { Channel } from "./channel.ts";
import { savedSession } from "./handshake.ts";
import type { Session } from "./wire.ts";

/** A held line or a bridge's child would be kept busy for as long as Postern listened, so neither is listened to. */
export function announces({ endpoint }: DriverContext, session: Session | null): boolean {
  return session?.announces === true && endpoint.transport === "streamable_http" && endpoint.bridge === null;
}

export async function watch(context: DriverContext, changed: () => Promise<void>): Promise<void> {
  const session = savedSession(context);
  if (session) await new Channel(context).listen(session, changed);
}
