import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

// The tables of better-auth and its OAuth provider, under the names they expect. The library writes lists as JSON
// itself, so those columns are plain text.

const id = () => text().primaryKey();
const time = () => integer({ mode: "timestamp_ms" });
const flag = () => integer({ mode: "boolean" });
const stamps = () => ({ createdAt: time().notNull(), updatedAt: time().notNull() });
const ownedByUser = () => text().references(() => user.id, { onDelete: "cascade" });
const ownedByClient = () => text().references(() => oauthClient.clientId, { onDelete: "cascade" });

export const user = sqliteTable("user", {
  id: id(),
  name: text().notNull(),
  email: text().notNull().unique(),
  emailVerified: flag().notNull(),
  image: text(),
  ...stamps(),
});

export const session = sqliteTable(
  "session",
  {
    id: id(),
    token: text().notNull().unique(),
    userId: ownedByUser().notNull(),
    ipAddress: text(),
    userAgent: text(),
    /** Ours: the organisation whose provider signed the user in, and the only one that the session opens. */
    ssoOrganisation: text(),
    expiresAt: time().notNull(),
    ...stamps(),
  },
  (table) => [index("session_user").on(table.userId)],
);

export const account = sqliteTable(
  "account",
  {
    id: id(),
    accountId: text().notNull(),
    providerId: text().notNull(),
    userId: ownedByUser().notNull(),
    password: text(),
    accessToken: text(),
    refreshToken: text(),
    idToken: text(),
    accessTokenExpiresAt: time(),
    refreshTokenExpiresAt: time(),
    scope: text(),
    ...stamps(),
  },
  (table) => [index("account_user").on(table.userId)],
);

export const verification = sqliteTable(
  "verification",
  { id: id(), identifier: text().notNull(), value: text().notNull(), expiresAt: time().notNull(), ...stamps() },
  (table) => [index("verification_identifier").on(table.identifier)],
);

export const oauthClient = sqliteTable("oauth_client", {
  id: id(),
  clientId: text().notNull().unique(),
  clientSecret: text(),
  clientDiscoveryId: text(),
  disabled: flag(),
  skipConsent: flag(),
  enableEndSession: flag(),
  subjectType: text(),
  scopes: text(),
  clientCredentialsScopes: text(),
  userId: ownedByUser(),
  name: text(),
  uri: text(),
  icon: text(),
  contacts: text(),
  tos: text(),
  policy: text(),
  softwareId: text(),
  softwareVersion: text(),
  softwareStatement: text(),
  redirectUris: text().notNull(),
  postLogoutRedirectUris: text(),
  backchannelLogoutUri: text(),
  backchannelLogoutSessionRequired: flag(),
  tokenEndpointAuthMethod: text(),
  applicationType: text(),
  jwks: text(),
  jwksUri: text(),
  grantTypes: text(),
  responseTypes: text(),
  requirePKCE: flag(),
  dpopBoundAccessTokens: flag(),
  referenceId: text(),
  metadata: text(),
  createdAt: time(),
  updatedAt: time(),
});

export const oauthResource = sqliteTable("oauth_resource", {
  id: id(),
  identifier: text().notNull().unique(),
  name: text().notNull(),
  accessTokenTtl: integer(),
  refreshTokenTtl: integer(),
  signingAlgorithm: text(),
  signingKeyId: text(),
  allowedScopes: text(),
  customClaims: text(),
  dpopBoundAccessTokensRequired: flag(),
  disabled: flag(),
  policyVersion: integer(),
  metadata: text(),
  createdAt: time(),
  updatedAt: time(),
});

export const oauthClientResource = sqliteTable("oauth_client_resource", {
  id: id(),
  clientId: ownedByClient().notNull(),
  resourceId: text().notNull(),
  metadata: text(),
  createdAt: time(),
});

export const oauthClientAssertion = sqliteTable("oauth_client_assertion", { id: id(), expiresAt: time().notNull() });

const granted = () => ({
  id: id(),
  clientId: ownedByClient().notNull(),
  userId: ownedByUser().notNull(),
  /** The row of `grants` that the consent made. */
  referenceId: text(),
  resources: text(),
  requestedUserInfoClaims: text(),
  scopes: text().notNull(),
  createdAt: time().notNull(),
});

const issued = () => ({
  ...granted(),
  token: text().notNull().unique(),
  sessionId: text(),
  /** The same for every token of one grant. */
  authorizationCodeId: text(),
  confirmation: text(),
  revoked: time(),
  expiresAt: time().notNull(),
});

export const oauthConsent = sqliteTable("oauth_consent", { ...granted(), updatedAt: time().notNull() }, (table) => [
  index("oauth_consent_client").on(table.clientId, table.userId),
  index("oauth_consent_reference").on(table.referenceId),
]);

export const oauthRefreshToken = sqliteTable(
  "oauth_refresh_token",
  { ...issued(), rotatedAt: time(), rotationReplayResponse: text(), rotationReplayExpiresAt: time(), authTime: time() },
  (table) => [
    index("oauth_refresh_token_grant").on(table.authorizationCodeId),
    index("oauth_refresh_token_client").on(table.clientId, table.userId),
    index("oauth_refresh_token_reference").on(table.referenceId),
    index("oauth_refresh_token_session").on(table.sessionId),
  ],
);

export const oauthAccessToken = sqliteTable(
  "oauth_access_token",
  { ...issued(), refreshId: text().references(() => oauthRefreshToken.id, { onDelete: "cascade" }) },
  (table) => [
    index("oauth_access_token_grant").on(table.authorizationCodeId),
    index("oauth_access_token_client").on(table.clientId, table.userId),
    index("oauth_access_token_session").on(table.sessionId),
    index("oauth_access_token_refresh").on(table.refreshId),
  ],
);
