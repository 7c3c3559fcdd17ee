/**
 * The real oidc-provider on 127.0.0.1, as a company's identity provider or a server's authorisation server.
 *
 *   const provider = await startProvider({
 *     accounts: { ada: { email: "ada@example.test", groups: ["finance"] } },
 *     clients: [{ client_id: "postern", client_secret: "s3cret", redirect_uris: [callbackUrl] }],
 *   });
 *   const back = await provider.signIn(authorisationUrl, "ada");
 *
 * `signIn` walks the login and consent, and returns the URL that the provider redirects to, without opening it.
 * `accounts` may be changed at any time. An account's fields are its claims, and `email_verified` is true unless
 * it says otherwise. `requests` has every request, and `intercept` may answer one in the provider's place.
 */
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const HOUR = 3600;

export async function startProvider({
  accounts = {},
  clients = [],
  /** The issuer's path, such as `/tenant1`. */
  path = "",
  /** What a resource server's tokens may carry. */
  scopes = ["read", "write"],
  registration = true,
  accessTokenSeconds = HOUR,
} = {}) {
  const http = createServer();
  http.keepAliveTimeout = 0;
  await once(http.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${http.address().port}`;
  const issuer = origin + path;

  const oidc = new Provider(issuer, {
    clients: clients.map((client) => ({ grant_types: ["authorization_code", "refresh_token"], ...client })),
    jwks: { keys: [key] },
    cookies: { keys: [randomUUID()] },
    scopes: ["openid", "offline_access", ...scopes],
    claims: { openid: ["sub"], email: ["email", "email_verified"], profile: ["name", "groups"], groups: ["groups"] },
    conformIdTokenClaims: false,
    findAccount: (_, sub) =>
      accounts[sub] && { accountId: sub, claims: () => ({ sub, email_verified: true, ...accounts[sub] }) },
    interactions: { url: (_, { uid }) => `${path}/interaction/${uid}` },
    rotateRefreshToken: true,
    ttl: {
      AccessToken: accessTokenSeconds,
      ClientCredentials: accessTokenSeconds,
      ...Object.fromEntries(["IdToken", "Interaction"].map((name) => [name, HOUR])),
      ...Object.fromEntries(["Grant", "RefreshToken", "Session"].map((name) => [name, 24 * HOUR])),
    },
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: registration },
      revocation: { enabled: true, allowedPolicy: (_, client, token) => token.clientId === client.clientId },
      clientCredentials: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_, audience) => ({ scope: scopes.join(" "), audience, accessTokenFormat: "opaque" }),
      },
    },
    renderError: (context, error) => {
      context.body = JSON.stringify(error);
    },
  });
  const serve = oidc.callback();

  /** Stands in for the login and consent pages: the account that the query names agrees to everything. */
  async function interact(request, response) {
    const accountId = new URL(request.url, origin).searchParams.get("account");
    if (accountId === null) {
      const links = Object.keys(accounts).map((id) => `<a href="?account=${encodeURIComponent(id)}">${id}</a>`);
      return response.writeHead(200, { "content-type": "text/html" }).end(links.join(" "));
    }
    if (!accounts[accountId]) return oidc.interactionFinished(request, response, { error: "access_denied" });
    const { params } = await oidc.interactionDetails(request, response);
    const grant = new oidc.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope ?? "");
    if (params.resource) grant.addResourceScope(params.resource, params.scope ?? "");
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    return oidc.interactionFinished(request, response, result);
  }

  const provider = {
    issuer,
    oidc,
    accounts,
    requests: [],
    /** The parameters and the answer of each request to the token endpoint that succeeded. */
    grants: [],
    intercept: undefined,

    /** An account that the provider does not have is turned away with `access_denied`. */
    async signIn(url: string | URL, account: string): Promise<URL> {
      const cookies = new Map();
      let next = new URL(url);
      while (next.origin === origin) {
        if (next.pathname.includes("/interaction/")) next.searchParams.set("account", account);
        const response = await fetch(next, {
          redirect: "manual",
          headers: { cookie: [...cookies.values()].join("; ") },
        });
        for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
        const [location, text] = [response.headers.get("location"), await response.text()];
        if (!location) throw new Error(`The provider answered ${response.status}: ${text}`);
        next = new URL(location, next);
      }
      return next;
    },

    /** A live access token's record, with its `accountId`, `scope` and `aud`, as a resource server would look it up. */
    find: async (token: string) => (await oidc.AccessToken.find(token)) ?? (await oidc.ClientCredentials.find(token)),

    close() {
      http.closeAllConnections();
      return new Promise((resolve) => http.close(resolve));
    },
  };
  oidc.on("grant.success", ({ oidc: { params }, body }) => provider.grants.push({ params: { ...params }, body }));

  http.on("request", async (request, response) => {
    const seen = { method: request.method, path: request.url.split("?")[0] };
    provider.requests.push(seen);
    const answer = await provider.intercept?.(seen);
    if (answer) return answer(response);
    // RFC 8414 puts an issuer's path after the well-known one, and the library expects to be mounted under it.
    const wellKnown = "/.well-known/oauth-authorization-server";
    const url = request.url === wellKnown + path ? path + wellKnown : request.url;
    if (!url.startsWith(`${path}/`)) return response.writeHead(404).end();
    Object.assign(request, { originalUrl: url, url: url.slice(path.length) });
    if (!request.url.startsWith("/interaction/")) return serve(request, response);
    await interact(request, response).catch((error) => response.writeHead(500).end(error.message));
  });
  return provider;
}
