import type { Card } from "#contracts/card";
import { checkUrl } from "#outbound/check-url";
import { driverFor, PROTOCOLS } from "./registry.ts";

export type Located = { url: string } | { field: string; problem: string };

/** The URL that a card's connection is reached at, or the field that cannot be served and why. */
export function locateCard(card: Card, terms: { allowLoopback: boolean }): Located {
  const driver = driverFor(card.protocol);
  if (!driver) return { field: "protocol", problem: `must be ${PROTOCOLS.join(" or ")}` };
  const located = driver.locate(card.endpoint);
  const refusal = "problem" in located || driver.serve ? null : checkUrl(located.url, terms);
  return refusal ? { field: "endpoint.url", problem: refusal.message } : located;
}

/** The endpoint as the connection's driver sees it. */
export function endpointOf({ card }: { card: Card; url: string }): Card["endpoint"] {
  return card.endpoint;
}
