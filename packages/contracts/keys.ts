import { z } from "zod";

export const KeyringName = z.enum(["CREDENTIAL_KEYRING", "RUNTIME_KEYRING", "IDENTITY_KEYRING"]);
export type KeyringName = z.infer<typeof KeyringName>;

/** Of each table, in one request. */
export const RECORDS_PER_ROTATION_BATCH: number = 100;

export interface KeyUse {
  /** The ids of the keys that the running service holds, newest first. */
  keys: string[];
  /** How many records need each key, by its id. */
  records: Record<string, number>;
}

export type KeyReport = Partial<Record<KeyringName, KeyUse>>;

/** `POST /operator/keys` reports on one workspace, or with none on the directory, after one batch if `reencrypt`. */
export const KeysRequest = z.strictObject({ workspace: z.string().nullable(), reencrypt: z.boolean() });

export interface KeyRoutes {
  "/keys": [z.infer<typeof KeysRequest>, KeyReport];
}
