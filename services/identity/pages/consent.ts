import { eq } from "drizzle-orm";
import { isOpenTo } from "../audience.ts";
import { oauthClient } from "../directory/auth-schema.ts";
import { openDirectory } from "../directory/database.ts";
import { listMemberships, type Membership } from "../directory/members.ts";
import type { Env } from "../env.ts";
import { askLibrary } from "../oauth/library.ts";
import { AUTH_PATH, SIGN_IN_PATH } from "../oauth/paths.ts";
import { readForm } from "../oauth/read-form.ts";
import { consentPage, wrongAccountPage } from "./consent-page.ts";
import { onward, seeOther } from "./navigation.ts";
import type { Pending } from "./pending.ts";

interface Visitor {
  email: string;
  /** Those in which the user may use the URL that was asked for. */
  memberships: Membership[];
}

export async function showConsent(request: Request, env: Env, pending: Pending): Promise<Response> {
  const visitor = await findVisitor(request, env, pending);
  if (!visitor) return seeOther(`${SIGN_IN_PATH}?${pending.query}`);
  if (visitor.memberships.length === 0) return wrongAccountPage(pending, visitor.email);
  const client = await openDirectory(env)
    .select({ name: oauthClient.name })
    .from(oauthClient)
    .where(eq(oauthClient.clientId, pending.clientId))
    .get();
  return consentPage(pending, { ...visitor, clientName: client?.name ?? null });
}

export async function decideConsent(request: Request, env: Env, pending: Pending): Promise<Response> {
  const form = await readForm(request);
  const visitor = await findVisitor(request, env, pending);
  if (!visitor) return seeOther(`${SIGN_IN_PATH}?${pending.query}`);
  const accept = form.get("decision") === "allow";
  const endpoint = visitor.memberships.find((membership) => membership.endpoint === form.get("endpoint"))?.endpoint;
  if (accept && !endpoint) return wrongAccountPage(pending, visitor.email);
  const body = { accept, oauth_query: pending.query };
  return onward(
    await askLibrary(env, `${AUTH_PATH}/oauth2/consent`, { from: request, pass: "cookie", body, endpoint }),
  );
}

async function findVisitor(request: Request, env: Env, pending: Pending): Promise<Visitor | null> {
  const answer = await askLibrary(env, `${AUTH_PATH}/get-session`, { from: request, pass: "cookie" });
  if (!answer.ok) throw new Error(`better-auth answered ${answer.status}`);
  const session = await answer.json<{ user: { id: string; email: string } } | null>();
  if (!session) return null;
  const all = await listMemberships(openDirectory(env), session.user.id);
  return { email: session.user.email, memberships: all.filter(({ endpoint }) => isOpenTo(pending.audience, endpoint)) };
}
