import type { ConnectionRequest } from "#contracts/custody";
import { Refused } from "#contracts/reasons";
import { readConnection } from "#store/dispatch";
import type { ConnectionRow } from "#store/rows";
import { listOnce } from "../../calls/discover.ts";
import type { Context } from "../../context.ts";
import type { Challenge } from "./challenge.ts";
import { findResource, findServer } from "./metadata.ts";
import { orRefused } from "./reach.ts";

/** How the server answers its own protocol when no credential comes with it. */
export async function probe(context: Context, connection: ConnectionRow): Promise<Challenge | null> {
  const { card } = connection;
  if (card.endpoint.bridge) return null;
  const headers = Object.fromEntries(
    Object.entries(card.endpoint.headers).filter(([, { source }]) => source === "literal"),
  );
  const bare = { ...connection, card: { ...card, credentials: {}, endpoint: { ...card.endpoint, headers } } };
  const records = await readConnection(context.scope, card.name, context.claims.user);
  return (await listOnce(context, bare, { ...records, credentials: [], session: null })).challenge;
}

export async function offersSignIn(context: Context, request: ConnectionRequest): Promise<boolean> {
  const { connection } = await readConnection(context.scope, request.connection, context.claims.user);
  const address = connection?.card.endpoint.url;
  const challenge = address ? await probe(context, connection) : null;
  if (!address || challenge?.status !== 401) return false;
  const found = await orRefused(
    findResource(context, address, challenge).then(
      async (resource) => resource ?? findServer(context, new URL(address).origin),
    ),
  );
  // Metadata with a fault in it still means OAuth, and the sign-in will name the fault.
  return found instanceof Refused ? challenge.resourceMetadata !== undefined : found !== null;
}
