import { credentialFor, secretNeeds } from "#access/secrets";
import { Refused } from "#contracts/reasons";
import type { OutboundRequest } from "#drivers/driver";
import type { ConnectionRow, CredentialRow } from "#store/rows";
import type { Context } from "../context.ts";
import { decryptRecord } from "./record.ts";

/** Exists only inside the broker, for one call. */
export interface Resolved {
  /** The request with the card's headers and the credential added. */
  authorise(request: OutboundRequest): Promise<OutboundRequest>;
  /** Learns from the provider's answer, such as a 401. It leaves the body unread, and never throws. */
  observe(response: Response): Promise<void>;
  /** The card's environment variables, for a server that a bridge starts. */
  env: Record<string, string>;
  /** What no reply may contain. */
  secrets: string[];
}

/** The card's headers, with the caller's credential filled in. */
export async function resolveCredential(
  context: Context,
  connection: ConnectionRow,
  stored: CredentialRow[],
): Promise<Resolved | Refused> {
  const { card } = connection;
  const records = new Map(
    secretNeeds(card).map((need) => {
      const row = credentialFor(need, connection, context.claims.user, stored);
      return [need.ref, row && decryptRecord(context, row)];
    }),
  );
  const resolved = { headers: {} as Record<string, string>, secrets: [] as string[] };
  for (const [name, binding] of Object.entries(card.endpoint.headers)) {
    if (binding.source === "literal") {
      resolved.headers[name.toLowerCase()] = binding.value;
      continue;
    }
    const credential = card.credentials[binding.credential];
    if (credential?.kind === "none") continue;
    const secret = credential && records.get(credential.ref)?.get(binding.field);
    if (secret === undefined) return new Refused("credential_unusable");
    resolved.headers[name.toLowerCase()] = binding.format.replaceAll("{value}", () => secret);
    resolved.secrets.push(secret);
  }
  return {
    // The driver's own headers come last: a card cannot restate the protocol's.
    authorise: async (request) => ({ ...request, headers: { ...resolved.headers, ...request.headers } }),
    observe: async () => {},
    env: {},
    secrets: resolved.secrets,
  };
}
