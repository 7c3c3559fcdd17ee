import { html } from "hono/html";
import { page } from "#pages/page";
import type { Audience } from "../audience.ts";
import type { Membership } from "../directory/members.ts";
import { CONSENT_PATH, SIGN_OUT_PATH } from "../oauth/paths.ts";
import type { Pending } from "./pending.ts";

interface Details {
  email: string;
  clientName: string | null;
  memberships: Membership[];
}

const LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"];

export function consentPage(pending: Pending, { email, clientName, memberships }: Details): Promise<Response> {
  const body = html`
${describeAccess(pending.audience)}
<form method="post" action="${CONSENT_PATH}?${pending.query}">
  <dl>
    <dt>The application calls itself (not verified)</dt>
    <dd>${clientName === null ? "It gave no name." : html`“<bdi>${clientName}</bdi>”`}</dd>
    <dt>Access is sent to</dt>
    <dd>${describeRedirect(new URL(pending.redirectUri))}</dd>
    <dt>It will act as</dt>
    <dd>${email}</dd>
    <dt>Workspace</dt>
    <dd>${memberships.map((membership) => workspaceChoice(membership, memberships.length === 1))}</dd>
  </dl>
  <p class="quiet">Allow this only if you have just started it yourself.</p>
  <button name="decision" value="allow">Allow</button>
  ${otherChoices(pending)}
</form>`;
  return page(pending.audience.endpoint === null ? "Allow admin API access?" : "Allow access to your tools?", body);
}

export function wrongAccountPage(pending: Pending, email: string): Promise<Response> {
  const cause =
    pending.audience.endpoint === null
      ? "That account is not a member of the workspace."
      : "The application asked for a URL that does not belong to that account. Each member has a URL of their own.";
  const body = html`
<p>You are signed in as ${email}.</p>
<p class="alert" role="alert">${cause}</p>
<form method="post" action="${CONSENT_PATH}?${pending.query}">${otherChoices(pending)}</form>`;
  return page("This account cannot allow that", body, { status: 403 });
}

function describeAccess({ endpoint, connection }: Audience) {
  if (endpoint === null) {
    return html`<p class="alert">This grants <strong>admin API access</strong>. The application can do everything that
your role allows. For an admin, that includes changing policies, connections and members, and approving calls.</p>
<p><code>postern login</code> asks for this. An agent that only calls tools does not need it.</p>`;
  }
  const tools = connection === null ? "every tool open to you" : html`the tools of <code>${connection}</code>`;
  return html`<p>The application can list and call ${tools}, under your organisation's policy.</p>`;
}

function describeRedirect({ protocol, host, hostname }: URL) {
  // Whichever program claims a private scheme receives it, so its host would only mislead.
  if (protocol !== "https:" && protocol !== "http:") {
    return html`The program on this device that opens <strong>${protocol}</strong> links`;
  }
  return html`<strong>${host}</strong>${LOOPBACK_HOSTS.includes(hostname) && ", a program on this device"}`;
}

function workspaceChoice({ endpoint, organisation, environment }: Membership, isOnly: boolean) {
  const name = html`<bdi>${organisation}</bdi> (${environment})`;
  return isOnly
    ? html`<input type="hidden" name="endpoint" value="${endpoint}">${name}`
    : html`<label class="choice"><input type="radio" name="endpoint" value="${endpoint}" required> ${name}</label>`;
}

function otherChoices(pending: Pending) {
  return html`<button class="quiet" name="decision" value="deny" formnovalidate>Deny</button>
  <button class="quiet" formaction="${SIGN_OUT_PATH}?${pending.query}" formnovalidate>Switch account</button>`;
}
