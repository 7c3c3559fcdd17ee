import { EncryptJWT, exportJWK, generateKeyPair, importJWK, jwtDecrypt } from "jose";

const ALGORITHM = "ECDH-ES";

/** A key pair for `sealTo` and `openSealed`, each half as the JSON text of a JWK. */
export async function generateSealingKeys(): Promise<{ publicKey: string; privateKey: string }> {
  const pair = await generateKeyPair(ALGORITHM, { crv: "P-256", extractable: true });
  return {
    publicKey: JSON.stringify(await exportJWK(pair.publicKey)),
    privateKey: JSON.stringify(await exportJWK(pair.privateKey)),
  };
}

/** Seals a secret so that the services it passes through can neither read it nor file it under another context. */
export async function sealTo(publicKey: string, secret: string, context: readonly string[]): Promise<string> {
  return new EncryptJWT({ secret })
    .setProtectedHeader({ alg: ALGORITHM, enc: "A256GCM" })
    .setSubject(JSON.stringify(context))
    .setExpirationTime("5 minutes")
    .encrypt(await importJWK(JSON.parse(publicKey), ALGORITHM));
}

export async function openSealed(privateKey: string, sealed: string, context: readonly string[]): Promise<string> {
  const key = await importJWK(JSON.parse(privateKey), ALGORITHM);
  const options = { subject: JSON.stringify(context), keyManagementAlgorithms: [ALGORITHM] };
  const { payload } = await jwtDecrypt<{ secret: string }>(sealed, key, options).catch((error: { code?: string }) => {
    // jose's errors carry the payload, which here is the secret.
    throw new Error(`The sealed secret was refused: ${error.code}`);
  });
  return payload.secret;
}
