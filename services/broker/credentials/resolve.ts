import { credentialFor, secretNeeds } from "#access/secrets";
import { Refused } from "#contracts/reasons";
import type { ConnectionRow, CredentialRow } from "#store/rows";
import type { Context } from "../context.ts";
import { decryptRecord } from "./record.ts";

/** Exists only inside the broker, for one call. */
export interface Resolved {
  headers: Record<string, string>;
  secrets: string[];
}

/** The card's headers, with the caller's credential filled in. */
export function resolveHeaders(
  context: Context,
  connection: ConnectionRow,
  stored: CredentialRow[],
): Resolved | Refused {
  const { card } = connection;
  const records = new Map(
    secretNeeds(card).map((need) => {
      const row = credentialFor(need, connection, context.claims.user, stored);
      return [need.ref, row && decryptRecord(context, row)];
    }),
  );
  const resolved: Resolved = { headers: {}, secrets: [] };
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
  return resolved;
}
