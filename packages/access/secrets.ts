import type { Card } from "#contracts/card";
import { Refused } from "#contracts/reasons";
import type { ConnectionRow, CredentialRow, ToolRow } from "#store/rows";
import { originOf } from "./origin.ts";

export interface SecretNeed {
  ref: string;
  perUser: boolean;
  /** The fields that the card binds. */
  fields: string[];
}

/** The stored credentials that a card's bindings read. */
export function secretNeeds(card: Card): SecretNeed[] {
  const needs = new Map<string, SecretNeed>();
  for (const binding of Object.values(card.endpoint.headers)) {
    if (binding.source !== "credential") continue;
    const credential = card.credentials[binding.credential];
    if (credential?.kind !== "static") continue;
    const need = needs.get(credential.ref) ?? { ref: credential.ref, perUser: credential.scope === "user", fields: [] };
    needs.set(need.ref, { ...need, fields: [...new Set([...need.fields, binding.field])] });
  }
  return [...needs.values()];
}

/** The record that serves a need for this user. One that was given for another origin serves nothing. */
export function credentialFor(
  need: SecretNeed,
  connection: ConnectionRow,
  user: string,
  stored: CredentialRow[],
): CredentialRow | undefined {
  const owner = need.perUser ? user : "";
  return stored.find((row) => row.ref === need.ref && row.user === owner && row.origin === originOf(connection));
}

/** The needs that are not met for this user, each with only its missing fields. */
export function missingSecrets(connection: ConnectionRow, user: string, stored: CredentialRow[]): SecretNeed[] {
  return secretNeeds(connection.card)
    .map((need) => {
      const held = credentialFor(need, connection, user, stored)?.fields ?? [];
      return { ...need, fields: need.fields.filter((field) => !held.includes(field)) };
    })
    .filter((need) => need.fields.length > 0);
}

/** Changes whenever any credential that the user would call with is replaced, and is 0 while one is absent. */
export function credentialVersion(connection: ConnectionRow, user: string, stored: CredentialRow[]): number {
  const versions = secretNeeds(connection.card).map(
    (need) => credentialFor(need, connection, user, stored)?.version ?? 0,
  );
  return versions.includes(0) ? 0 : Math.max(0, ...versions);
}

export function secretCommands({ ref, fields }: SecretNeed): string {
  return fields.map((field) => `\`postern secret set ${ref} ${field}\``).join(" and ");
}

export function checkSecrets(
  connection: ConnectionRow,
  user: string,
  credentials: CredentialRow[],
  _tool?: ToolRow,
): Refused | null {
  const missing = missingSecrets(connection, user, credentials);
  const need = missing.find(({ perUser }) => !perUser) ?? missing[0];
  if (!need) return null;
  return new Refused(need.perUser ? "sign_in_needed" : "secret_missing", `Store it with ${secretCommands(need)}.`);
}
