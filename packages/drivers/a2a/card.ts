import { z } from "zod";
import type { DriverContext } from "../driver.ts";
import { fetchDocument, placeAddress, Unusable } from "../http/described.ts";

export const MAX_AGENT_CARD_BYTES: number = 1024 * 1024;

/** How an agent is called. It is pinned in each skill's definition. */
export interface AgentBinding {
  url: string;
  transport: "JSONRPC" | "HTTP+JSON";
  version: "1.0" | "0.3";
  tenant: string;
}

const Text = z.string().nullish();
const Texts = z.array(z.string()).nullish();

export const Skill = z.object({ id: z.string().min(1), name: Text, description: Text, examples: Texts });

/** What Postern reads of a card of either version. The SDK's parser demands fields that real 0.3 cards leave out. */
const AgentCard = z.object({
  name: z.string(),
  description: Text,
  skills: z.array(z.unknown()).nullish(),
  supportedInterfaces: z
    .array(z.object({ url: z.string(), protocolBinding: Text, protocolVersion: Text, tenant: Text }))
    .nullish(),
  url: Text,
  protocolVersion: Text,
  preferredTransport: Text,
  additionalInterfaces: z.array(z.object({ url: z.string(), transport: Text })).nullish(),
});
export type AgentCard = z.infer<typeof AgentCard>;

/** Where the card may be, for a URL that names the card, the agent's folder or its endpoint. */
function placesOf(url: string): string[] {
  const { origin, pathname, search } = new URL(url);
  if (pathname.endsWith(".json")) return [url];
  const under = (path: string, file: string) => `${origin}${path.replace(/\/+$/, "")}/.well-known/${file}${search}`;
  const current = "agent-card.json";
  return [...new Set([under(pathname, current), under(pathname, "agent.json"), under("", current), url])];
}

export async function fetchCard(context: DriverContext): Promise<{ card: AgentCard; from: string }> {
  for (const from of placesOf(context.endpoint.url ?? "")) {
    const headers = { accept: "application/json", "a2a-version": "1.0" };
    const text = await fetchDocument(context, from, headers, MAX_AGENT_CARD_BYTES);
    if (text !== null) return { card: readCard(text), from };
  }
  throw new Unusable("No agent card was found at the URL, or at /.well-known/agent-card.json under it.");
}

function readCard(text: string): AgentCard {
  try {
    return AgentCard.parse(JSON.parse(text));
  } catch (error) {
    const field = error instanceof z.ZodError ? error.issues[0]?.path.join(".") : "";
    throw new Unusable(
      field ? `The agent card's ${field} is missing or malformed.` : "The agent card is not a JSON object.",
    );
  }
}

/** The first interface that Postern speaks, in the card's own order of preference, and 1.0 before 0.3. */
export function bindingOf(card: AgentCard, from: string, apiUrl: string | null): AgentBinding {
  const older = [
    ...(card.url ? [{ url: card.url, transport: card.preferredTransport }] : []),
    ...(card.additionalInterfaces ?? []),
  ].map(({ url, transport }) => ({ url, protocolBinding: transport, protocolVersion: "0.3", tenant: "" }));
  const offered = card.supportedInterfaces?.length ? card.supportedInterfaces : older;
  for (const [version, pattern] of [["1.0", /^1(\.|$)/] as const, ["0.3", /^(0\.3(\.|$)|$)/] as const]) {
    for (const { url, protocolBinding, protocolVersion, tenant } of offered) {
      const transport = (protocolBinding ?? "JSONRPC").toUpperCase();
      if ((transport !== "JSONRPC" && transport !== "HTTP+JSON") || !pattern.test(protocolVersion ?? "")) continue;
      return { url: placeAddress(url, from, apiUrl), transport, version, tenant: tenant ?? "" };
    }
  }
  throw new Unusable("The agent card offers no JSON-RPC or HTTP+JSON interface for A2A 1.0 or 0.3.");
}
