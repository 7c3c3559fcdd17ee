import type { Card } from "#contracts/card";
import { checkUrl } from "#outbound/check-url";

/** What a driver says about the addresses that it may reach. */
export interface Reach {
  /**
   * For a protocol whose `endpoint.url` names a document that in turn names the service: the address in a definition.
   * The gate then lets a discovery only GET from the document's origin, and a call reach only this address.
   */
  addressOf?(definition: string): string;
}

/** Why a card's `api_url` cannot be served, or null when it can or there is none. */
export function apiUrlProblem(
  { protocol, endpoint: { api_url, bridge } }: Card,
  driver: Reach,
  terms: { allowLoopback: boolean },
): string | null {
  if (api_url === null) return null;
  if (!driver.addressOf) return `is not used by ${protocol}, whose calls go to endpoint.url`;
  return bridge === null ? (checkUrl(api_url, terms)?.message ?? null) : null;
}
