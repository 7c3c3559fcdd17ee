import * as oauth from "oauth4webapi";
import { z } from "zod";
import type { CredentialReference, ExchangerName } from "#contracts/credential";
import type { ConnectionRow } from "#store/rows";
import type { Context } from "../../context.ts";
import { unionOf } from "./challenge.ts";
import { authenticationOf, importClientKey, storedClient } from "./client.ts";
import type { Renew } from "./fresh.ts";
import { findAuthority } from "./metadata.ts";
import { probe } from "./probe.ts";
import { jsonOf, ProviderError, postJson, viaEgress } from "./reach.ts";
import { type Issued, readIssued, Seconds, Token } from "./token-reply.ts";

interface Exchange {
  context: Context;
  connection: ConnectionRow;
  reference: CredentialReference;
  fields: Map<string, string>;
}

/** Trades a client's stored secret for a token. */
type Exchanger = (exchange: Exchange) => Renew;

/** RFC 6749 §4.4. The token endpoint is found once for each stored secret, so a server cannot later name another. */
const standard: Exchanger =
  ({ context, connection, reference, fields }) =>
  async (earlier, row) => {
    const { server, resource, scopes } = earlier.server
      ? { server: earlier.server, resource: earlier.resource, scopes: row.scopes }
      : await findAuthority(
          context,
          connection,
          reference,
          reference.token_url ? null : await probe(context, connection),
        );
    const client = storedClient(server, fields);
    const key =
      reference.signing_alg && (await importClientKey(fields.get("private_key") ?? "", reference.signing_alg));
    if (!client || key === null) throw new ProviderError("credential_unusable", "Its client or key is not usable.");

    const asked = reference.scopes ?? unionOf(scopes, row.wanted);
    const parameters = { ...(asked.length > 0 && { scope: asked.join(" ") }), ...(resource && { resource }) };
    const authentication = key ? oauth.PrivateKeyJwt(key) : authenticationOf(client);
    const as = server as oauth.AuthorizationServer;
    const response = await oauth.clientCredentialsGrantRequest(
      as,
      { client_id: client.id },
      authentication,
      parameters,
      viaEgress(context),
    );
    const issued = await readIssued(response).catch((error: ProviderError) => {
      const isPassing = !error.code || ["server_error", "temporarily_unavailable"].includes(error.code);
      throw isPassing ? error : new ProviderError("credential_unusable", error.message);
    });
    return {
      grant: { server, resource, client: key ? undefined : client },
      issued: { ...issued, scopes: issued.scopes ?? asked },
    };
  };

/** For a provider that takes the client's id and secret as JSON, under names of its own. */
function inJson(defaultUrl: string, [id, secret]: [string, string], reply: z.ZodType<Issued>): Exchanger {
  return ({ context, reference, fields }) =>
    async () => {
      const body = { [id]: fields.get("client_id"), [secret]: fields.get("client_secret") };
      const response = await postJson(context, reference.token_url ?? defaultUrl, body);
      const { data: issued } = reply.safeParse(await jsonOf(response));
      if (response.ok && issued) return { grant: {}, issued };
      throw new ProviderError(
        "credential_unusable",
        `The provider answered HTTP ${response.status} and gave no token for that client_id and client_secret.`,
      );
    };
}

export const EXCHANGERS: Record<ExchangerName, Exchanger> = {
  standard,
  dingtalk: inJson(
    "https://api.dingtalk.com/v1.0/oauth2/accessToken",
    ["appKey", "appSecret"],
    z
      .object({ accessToken: Token, expireIn: Seconds })
      .transform(({ accessToken, expireIn }) => ({ accessToken, seconds: expireIn ?? undefined })),
  ),
  feishu: inJson(
    "https://open.feishu.cn/open-apis/auth/v3/tenant_access_token/internal",
    ["app_id", "app_secret"],
    z
      .object({ code: z.literal(0), tenant_access_token: Token, expire: Seconds })
      .transform(({ tenant_access_token, expire }) => ({
        accessToken: tenant_access_token,
        seconds: expire ?? undefined,
      })),
  ),
};
