import {
  discoverOAuthServerInfo,
  exchangeAuthorization,
  type OAuthTokens,
  refreshAuthorization,
  registerClient,
  startAuthorization,
} from "@modelcontextprotocol/client";
import { reach } from "#client/api";
import { API_PATH } from "#contracts/api/operations";
import { randomKey } from "#sealing/hash";
import { Failure } from "../failure.ts";
import { listenForRedirect } from "./redirect.ts";
import type { Login } from "./saved.ts";

const fetchFn = (target: string | URL, init: RequestInit = {}): Promise<Response> => reach(new URL(target), init);

async function discover(url: string) {
  const resource = new URL(API_PATH, url);
  const found = await discoverOAuthServerInfo(resource, { fetchFn });
  const { authorizationServerUrl: issuer, authorizationServerMetadata: metadata, resourceMetadata } = found;
  // RFC 9728 §3.3: metadata that names another resource must not be used.
  if (!metadata || resourceMetadata?.resource !== resource.href) {
    throw new Failure(`${url} does not offer sign-in for ${resource.href}. Is it the gateway's public address?`);
  }
  return { issuer, scope: resourceMetadata.scopes_supported?.join(" "), common: { metadata, resource, fetchFn } };
}

/** The authorization code flow with PKCE, as a client registered for this one sign-in. */
export async function signIn(url: string, visit: (page: URL) => void): Promise<Login> {
  const state = randomKey();
  const redirect = await listenForRedirect(state);
  try {
    const { issuer, scope, common } = await discover(url);
    const clientMetadata = {
      client_name: "Postern command line",
      redirect_uris: [redirect.uri],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    };
    const clientInformation = await registerClient(issuer, { ...common, clientMetadata, scope });
    const client = { ...common, clientInformation };
    const started = await startAuthorization(issuer, { ...client, redirectUrl: redirect.uri, scope, state });
    visit(started.authorizationUrl);

    const answer = await redirect.answer();
    const authorizationCode = answer.get("code");
    if (!authorizationCode) throw new Error(answer.get("error_description") ?? answer.get("error") ?? "no code came");
    const tokens = await exchangeAuthorization(issuer, {
      ...client,
      authorizationCode,
      iss: answer.get("iss") ?? undefined,
      codeVerifier: started.codeVerifier,
      redirectUri: redirect.uri,
    });
    return withTokens({ url, clientId: clientInformation.client_id }, tokens);
  } catch (error) {
    throw new Failure(`Could not sign in: ${(error as Error).message}`);
  } finally {
    redirect.close();
  }
}

export async function refresh(login: Login): Promise<Login> {
  const { url, clientId, refreshToken } = login;
  try {
    if (!refreshToken) throw new Error("it has expired");
    const { issuer, common } = await discover(url);
    const clientInformation = { client_id: clientId };
    return withTokens(login, await refreshAuthorization(issuer, { ...common, clientInformation, refreshToken }));
  } catch (error) {
    throw new Failure(`Could not renew the sign-in (${(error as Error).message}). Run: postern login ${url}`);
  }
}

/** Ends the grant at the gateway (RFC 7009). */
export async function revoke({ url, clientId, accessToken, refreshToken }: Login): Promise<void> {
  const { metadata } = (await discover(url)).common;
  if (!("revocation_endpoint" in metadata)) throw new Failure("The gateway has no revocation endpoint");
  const body = new URLSearchParams({
    client_id: clientId,
    token: refreshToken ?? accessToken,
    token_type_hint: refreshToken ? "refresh_token" : "access_token",
  });
  const response = await fetchFn(String(metadata.revocation_endpoint), { method: "POST", body });
  if (!response.ok) throw new Failure(`The gateway answered with HTTP ${response.status}`);
}

function withTokens({ url, clientId }: Pick<Login, "url" | "clientId">, tokens: OAuthTokens): Login {
  const expiresAt = Date.now() + (tokens.expires_in ?? 0) * 1000;
  return { url, clientId, accessToken: tokens.access_token, refreshToken: tokens.refresh_token, expiresAt };
}
