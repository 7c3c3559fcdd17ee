import { originOf } from "#access/origin";
import { credentialFor, secretNeeds } from "#access/secrets";
import { type EncryptedSecret, type SecretRequest, secretContext } from "#contracts/custody";
import type { Refusal } from "#contracts/reasons";
import { openSealed } from "#sealing/transit";
import { readConnection } from "#store/dispatch";
import type { Context } from "../context.ts";
import { decryptRecord, encryptRecord } from "./record.ts";

const HEADER_TEXT = /^[\x20-\x7e]+$/;

/** Adds one sealed field to a credential's record. The runtime commits the result. */
export async function encryptSecret(
  context: Context,
  request: SecretRequest,
): Promise<EncryptedSecret | { refusal: Refusal }> {
  const { user, workspace } = context.claims;
  const { connection, credentials } = await readConnection(context.scope, request.connection, user);
  const need = connection && secretNeeds(connection.card).find(({ ref }) => ref === request.ref);
  if (!need) return { refusal: { reason: "stale" } };

  const sealedFor = secretContext(workspace, user, request);
  // A header cannot carry the space or line end that a paste leaves around a value.
  const value = (await openSealed(context.env.BROKER_PRIVATE_KEY, request.sealed, sealedFor)).trim();
  if (!HEADER_TEXT.test(value)) {
    const detail = "The value goes in an HTTP header, so it must be one line of printable ASCII.";
    return { refusal: { reason: "invalid_request", detail } };
  }

  const stored = credentialFor(need, connection, user, credentials);
  const fields = new Map(stored && decryptRecord(context, stored)).set(request.field, value);
  const owner = {
    connection: connection.name,
    ref: need.ref,
    user: need.perUser ? user : "",
    origin: originOf(connection),
  };
  return {
    user: owner.user,
    origin: owner.origin,
    fields: [...fields.keys()],
    ciphertext: encryptRecord(context, owner, fields),
    basedOn: { card: connection.version, credential: stored?.version ?? 0 },
  };
}
