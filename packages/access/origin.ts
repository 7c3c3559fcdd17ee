import type { ConnectionRow } from "#store/rows";

/** The origin that a connection's credentials are bound to. */
export function originOf(connection: ConnectionRow): string {
  return new URL(connection.card.endpoint.api_url ?? connection.url).origin;
}
