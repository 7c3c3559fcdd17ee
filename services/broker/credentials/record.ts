import type { CredentialRow } from "#store/rows";
import type { Context } from "../context.ts";

type Owner = Pick<CredentialRow, "connection" | "ref" | "user" | "origin">;

/** Authenticated with the record, so that a ciphertext copied to another row does not decrypt. */
function ownerOf({ workspace }: Context, owner: Owner): string[] {
  return [
    "credential",
    workspace.organisation,
    workspace.environment,
    owner.connection,
    owner.user,
    owner.ref,
    owner.origin,
  ];
}

export function encryptRecord(context: Context, owner: Owner, fields: Map<string, string>): string {
  return context.keyring.encrypt(JSON.stringify([...fields]), ownerOf(context, owner));
}

/** Null for a record that was tampered with, or whose key has left the keyring. */
export function decryptRecord(context: Context, row: CredentialRow): Map<string, string> | null {
  try {
    return new Map(JSON.parse(context.keyring.decrypt(row.ciphertext, ownerOf(context, row))));
  } catch {
    return null;
  }
}
