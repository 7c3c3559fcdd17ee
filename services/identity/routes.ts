import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { cors } from "hono/cors";
import { audienceOfPath } from "./audience.ts";
import { type Env, misconfiguration } from "./env.ts";
import { MAX_BODY_BYTES } from "./limits.ts";
import { authorize } from "./oauth/authorize.ts";
import { oauthError } from "./oauth/error.ts";
import { resourceMetadata, serverMetadata } from "./oauth/metadata.ts";
import * as paths from "./oauth/paths.ts";
import { register } from "./oauth/register.ts";
import { revoke, token } from "./oauth/token.ts";
import { decideConsent, showConsent } from "./pages/consent.ts";
import { runStep } from "./pages/pending.ts";
import { errorPage } from "./pages/refusal.ts";
import { showSignIn, signIn, signOut } from "./pages/sign-in.ts";

const RESOURCE_METADATA = "/.well-known/oauth-protected-resource";
const SERVER_METADATA = "/.well-known/oauth-authorization-server";

export const routes: Hono<{ Bindings: Env }> = new Hono();

routes.use(async (c, next) => {
  const fault = misconfiguration(c.env);
  return fault ? oauthError("server_error", fault, 500) : next();
});
const tooLarge = () => oauthError("invalid_request", `The body is over ${MAX_BODY_BYTES} bytes.`, 413);
routes.use(bodyLimit({ maxSize: MAX_BODY_BYTES, onError: tooLarge }));
routes.notFound(() => oauthError("not_found", "There is nothing at this path for this method.", 404));

// These read no cookie, so a client that runs in a browser may call them.
const { REGISTER_PATH, TOKEN_PATH, REVOKE_PATH } = paths;
for (const path of ["/.well-known/*", "/auth/.well-known/*", REGISTER_PATH, TOKEN_PATH, REVOKE_PATH]) {
  routes.use(path, cors({ allowMethods: ["GET", "POST"] }));
}

routes.get(`${RESOURCE_METADATA}/*`, (c) => {
  const audience = audienceOfPath(new URL(c.req.url).pathname.slice(RESOURCE_METADATA.length));
  return audience ? c.json(resourceMetadata(c.env.PUBLIC_URL, audience)) : c.notFound();
});
// RFC 8414 puts the issuer's path last. Older clients put it first, leave it out, or use the MCP URL's path.
for (const path of [`${SERVER_METADATA}/*`, paths.AUTH_PATH + SERVER_METADATA]) {
  routes.get(path, (c) => c.json(serverMetadata(c.env.PUBLIC_URL)));
}

routes.post(REGISTER_PATH, (c) => register(c.req.raw, c.env));
routes.on(["GET", "POST"], paths.AUTHORIZE_PATH, (c) => authorize(c.req.raw, c.env));
routes.post(TOKEN_PATH, (c) => token(c.req.raw, c.env));
routes.post(REVOKE_PATH, (c) => revoke(c.req.raw, c.env));

routes.get(paths.SIGN_IN_PATH, (c) => runStep(showSignIn, c.req.raw, c.env));
routes.post(paths.SIGN_IN_PATH, (c) => runStep(signIn, c.req.raw, c.env));
routes.post(paths.SIGN_OUT_PATH, (c) => runStep(signOut, c.req.raw, c.env));
routes.get(paths.CONSENT_PATH, (c) => runStep(showConsent, c.req.raw, c.env));
routes.post(paths.CONSENT_PATH, (c) => runStep(decideConsent, c.req.raw, c.env));
routes.get(paths.ERROR_PATH, (c) => errorPage(c.req.raw));
