import { html } from "hono/html";
import { page } from "#pages/page";
import { hmacHex } from "#sealing/hash";
import { admitAttempt, forgetAttempts } from "../directory/attempts.ts";
import { openDirectory } from "../directory/database.ts";
import type { Env } from "../env.ts";
import { SIGN_IN_WINDOW_SECONDS } from "../limits.ts";
import { askLibrary } from "../oauth/library.ts";
import { AUTH_PATH, SIGN_IN_PATH, SIGN_OUT_PATH } from "../oauth/paths.ts";
import { readForm } from "../oauth/read-form.ts";
import { onward, seeOther } from "./navigation.ts";
import type { Pending } from "./pending.ts";

export function showSignIn(_request: Request, _env: Env, pending: Pending): Promise<Response> {
  return signInPage(pending, { email: "", status: 200 });
}

export async function signIn(request: Request, env: Env, pending: Pending): Promise<Response> {
  const form = await readForm(request);
  const email = (form.get("email") ?? "").trim().toLowerCase();
  const directory = openDirectory(env);
  // Counted by address as well, so that a stranger's guesses cannot lock the owner out.
  const key = hmacHex(env.AUTH_SECRET, JSON.stringify(["sign-in", email, request.headers.get("cf-connecting-ip")]));
  if (!(await admitAttempt(directory, key, Date.now()))) {
    const alert = `Too many failed attempts. Try again in ${SIGN_IN_WINDOW_SECONDS / 60} minutes.`;
    return signInPage(pending, { email, alert, status: 429 });
  }
  const body = { email, password: form.get("password") ?? "", oauth_query: pending.query };
  const answer = await askLibrary(env, `${AUTH_PATH}/sign-in/email`, { from: request, body });
  if (answer.status === 400 || answer.status === 401) {
    return signInPage(pending, { email, alert: "The email or password is wrong.", status: 400 });
  }
  if (answer.ok) await forgetAttempts(directory, key);
  return onward(answer);
}

export async function signOut(request: Request, env: Env, pending: Pending): Promise<Response> {
  const answer = await askLibrary(env, SIGN_OUT_PATH, { from: request, pass: "cookie", body: {} });
  return seeOther(`${SIGN_IN_PATH}?${pending.query}`, answer);
}

function signInPage(pending: Pending, state: { email: string; alert?: string; status: number }): Promise<Response> {
  const body = html`
<p class="quiet">An application is asking for access. You will see the details next.</p>
${state.alert && html`<p class="alert" role="alert">${state.alert}</p>`}
<form method="post" action="${SIGN_IN_PATH}?${pending.query}">
  <label>Email <input name="email" type="email" value="${state.email}" autocomplete="username" required autofocus></label>
  <label>Password <input name="password" type="password" autocomplete="current-password" required></label>
  <button>Sign in</button>
</form>`;
  return page("Sign in", body, { status: state.status });
}
