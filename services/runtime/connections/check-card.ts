import type { Card } from "#contracts/card";
import { MAX_CARD_BYTES } from "#contracts/limits";
import type { PolicyWarning } from "#contracts/policy";
import { driverFor, PROTOCOLS } from "#drivers/registry";
import { checkUrl } from "#outbound/check-url";
import { whyNotAReview } from "../catalogue/reviews.ts";
import type { Env } from "../env.ts";

const SERVED_CREDENTIALS = ["none", "static"];

/** Where a well-formed card is reached, or what in it this gateway cannot serve. */
export function checkCard(env: Env, card: Card): { url: string } | { problems: PolicyWarning[] } {
  const problems: PolicyWarning[] = [];
  const refuse = (field: string, message: string) => void problems.push({ field, message });
  if (Buffer.byteLength(JSON.stringify(card)) > MAX_CARD_BYTES) {
    refuse("", `with its defaults filled in, the card is over ${MAX_CARD_BYTES / 1024} KiB`);
  }
  for (const [alias, { kind }] of Object.entries(card.credentials)) {
    if (!SERVED_CREDENTIALS.includes(kind)) refuse(`credentials.${alias}.kind`, `${kind} is not supported; use static`);
  }
  for (const [tool, review] of Object.entries(card.reviews)) {
    const mistake = whyNotAReview(review);
    if (mistake) refuse(`reviews.${tool}`, mistake);
  }

  const driver = driverFor(card.protocol);
  const located = driver?.locate(card.endpoint) ?? { field: "protocol", problem: `must be ${PROTOCOLS.join(" or ")}` };
  if ("problem" in located) return { problems: [...problems, { field: located.field, message: located.problem }] };
  const refusal = driver?.serve ? null : checkUrl(located.url, { allowLoopback: env.ALLOW_LOOPBACK === "true" });
  if (refusal) refuse("endpoint.url", refusal.message);
  return problems.length > 0 ? { problems } : located;
}

export function refsOf(card: Card): [alias: string, ref: string][] {
  return Object.entries(card.credentials).flatMap(([alias, { kind, ref }]) => (kind === "none" ? [] : [[alias, ref]]));
}
