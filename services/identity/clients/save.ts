import { randomId } from "#sealing/hash";
import { oauthClient } from "../directory/auth-schema.ts";
import type { Directory } from "../directory/database.ts";
import { SCOPE } from "../oauth/metadata.ts";

/** A client with no secret and an id that is not ours to choose, in the form that better-auth's registration writes. */
export async function savePublicClient(
  directory: Directory,
  clientId: string,
  name: string | null,
  redirectUris: string[],
): Promise<void> {
  const details = { name, redirectUris: JSON.stringify(redirectUris), createdAt: new Date(), updatedAt: new Date() };
  await directory
    .insert(oauthClient)
    .values({
      ...details,
      id: randomId("cli"),
      clientId,
      disabled: false,
      tokenEndpointAuthMethod: "none",
      applicationType: "native",
      scopes: JSON.stringify([SCOPE]),
      grantTypes: JSON.stringify(["authorization_code", "refresh_token"]),
      responseTypes: JSON.stringify(["code"]),
    })
    .onConflictDoUpdate({ target: oauthClient.clientId, set: details });
}
