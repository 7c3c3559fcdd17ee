import type { WorkspaceRef } from "./identity.ts";
import type { Refusal } from "./reasons.ts";

/** What the runtime asks of the broker about credentials. Each body is the JSON text that its envelope binds. */
export interface CustodyService {
  encryptSecret(envelope: string, body: string): Promise<EncryptedSecret | { refusal: Refusal }>;
}

export interface SecretRequest {
  workspace: WorkspaceRef;
  connection: string;
  ref: string;
  field: string;
  /** Sealed by the gateway to the broker's public key, under `secretContext`. */
  sealed: string;
}

export function secretContext(workspace: string, user: string, of: { ref: string; field: string }): string[] {
  return [workspace, user, of.ref, of.field];
}

/** The whole record, for the runtime to commit with its audit row if neither version has moved. */
export interface EncryptedSecret {
  user: string;
  origin: string;
  fields: string[];
  ciphertext: string;
  basedOn: { card: number; credential: number };
}
