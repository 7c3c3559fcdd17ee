import type { CredentialRow } from "#store/rows";
import type { Context } from "../context.ts";

export type Owner = Pick<CredentialRow, "connection" | "ref" | "user" | "origin">;
type Encrypted = Owner & { ciphertext: string | null };

/**
 * Authenticated with the record, so that a ciphertext copied to another row or table does not decrypt. The workspace's
 * id stands for the organisation and environment, whose names anyone can take.
 */
export function ownerOf({ workspace }: Context, label: "credential" | "tokens", owner: Owner): string[] {
  return [label, workspace.id, owner.connection, owner.user, owner.ref, owner.origin];
}

/** Null for a record that was tampered with, or whose key has left the keyring. */
export function decryptJson<Value>({ keyring }: Context, ciphertext: string | null, owner: string[]): Value | null {
  try {
    return ciphertext === null ? null : JSON.parse(keyring.decrypt(ciphertext, owner));
  } catch {
    return null;
  }
}

export function encryptRecord(context: Context, owner: Owner, fields: Map<string, string>): string {
  return context.keyring.encrypt(JSON.stringify([...fields]), ownerOf(context, "credential", owner));
}

export function decryptRecord(context: Context, row: Encrypted): Map<string, string> | null {
  const fields = decryptJson<[string, string][]>(context, row.ciphertext, ownerOf(context, "credential", row));
  return fields && new Map(fields);
}
