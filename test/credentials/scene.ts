import { onTestFinished } from "vitest";
import { agentOf } from "../support/agent.ts";
import { startProvider } from "../support/provider.ts";
import { httpStatus } from "../support/upstream.ts";
import { applyCard, reviewAll, upstreamFor } from "../support/world.ts";

export const REF = "mcp/bank/oauth";
export const json = (body, status = 200) =>
  httpStatus(status, JSON.stringify(body), { "content-type": "application/json" });

/**
 * An MCP server that accepts only the live tokens that a real oidc-provider issued for it.
 * Its `pay` needs the scope `write`, and `toolsFor(account)` may give an account tools of its own.
 */
export async function guardedBank(options = {}) {
  const provider = await startProvider({ accounts: { ada: {}, bob: {}, cy: {} }, ...options });
  onTestFinished(provider.close);
  const tools = [{ name: "get_balance" }, { name: "pay" }, ...(options.tools ?? [])];
  const upstream = await upstreamFor({ tools });
  const { origin } = new URL(upstream.url);
  const bank = {
    provider,
    upstream,
    live: new Map(),
    metadata: { resource: upstream.url, authorization_servers: [provider.issuer], scopes_supported: ["read"] },
    toolsFor: (_account) => tools,
    /** The token and the account behind each call. */
    callers: () => upstream.calls.map(({ headers }) => bank.live.get(headers.authorization?.slice(7))?.accountId),
    refreshes: () => provider.grants.filter(({ params }) => params.grant_type === "refresh_token"),
  };
  for (const event of ["access_token.saved", "client_credentials.saved"]) {
    provider.oidc.on(event, (token) => bank.live.set(token.jti, token));
  }
  const challenge = (status, fields) =>
    httpStatus(status, "", { "www-authenticate": `Bearer ${fields}, resource_metadata="${origin}/metadata"` });
  upstream.set({
    intercept({ path, headers, body }) {
      if (path === "/metadata") return json(bank.metadata);
      const token = bank.live.get(headers.authorization?.slice(7));
      if (token?.aud !== bank.metadata.resource) return challenge(401, 'error="invalid_token"');
      upstream.setTools(bank.toolsFor(token.accountId));
      const lacks = body.includes('"pay"') && !token.scope.includes("write");
      return lacks && challenge(403, 'error="insufficient_scope", scope="write"');
    },
  });
  return bank;
}

export async function signIn(provider, person, account: string) {
  const { url } = await person.api("accounts.start", { connection: "bank" });
  return person.api("accounts.finish", { query: (await provider.signIn(url, account)).search });
}

/** An organisation whose admin has signed in as ada and reviewed the tools, and whose member has signed in as bob. */
export async function signedInBank(mesh, { credential = {}, client = undefined, ...options } = {}) {
  const [org, bank] = await Promise.all([mesh.organisation(), guardedBank(options)]);
  const edit = (more = {}) =>
    applyCard(org, {
      name: "bank",
      endpoint: { url: bank.upstream.url },
      credentials: { oauth: { kind: "oauth2_auth_code", ref: REF, ...credential, ...more } },
    });
  await edit();
  for (const [field, value] of Object.entries(client ?? {}))
    await org.admin.api("secrets.set", { ref: REF, field, value });
  await signIn(bank.provider, org.admin, "ada");
  await reviewAll(org, "bank");
  await signIn(bank.provider, org.member, "bob");

  const tenant = async (query, ...values) =>
    (
      await (
        await mesh.tenant()
      )
        .prepare(query)
        .bind(org.workspace, ...values)
        .all()
    ).results;
  return Object.assign(bank, org, {
    org,
    edit,
    tenant,
    agent: await agentOf(org.member),
    account: async (person = org.member) => (await person.api("accounts.list"))[0],
    audit: async (filter = {}) => (await org.admin.api("audit.list", { limit: 500, ...filter })).reverse(),
    /** As if the time that the provider gave had run out. */
    expire: () => tenant("update provider_tokens set renew_at = 1, expires_at = 1 where workspace = ?1"),
  });
}
