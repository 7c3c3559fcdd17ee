import type { Env } from "../env.ts";
import { askLibrary } from "./library.ts";
import { REVOKE_PATH, TOKEN_PATH } from "./paths.ts";
import { readForm } from "./read-form.ts";

/** The losers of a race to refresh are refused until the winner has stored its answer, which they then get too. */
const REFRESH_RETRY_DELAYS_MS = [150, 400, 1000];

export async function token(request: Request, env: Env): Promise<Response> {
  const body = await readForm(request);
  body.delete("scope");
  const ask = () => askLibrary(env, TOKEN_PATH, { from: request, pass: "authorization", body });
  let response = await ask();
  for (const delay of REFRESH_RETRY_DELAYS_MS) {
    if (!(await mayHaveLostRace(response))) break;
    await scheduler.wait(delay);
    response = await ask();
  }
  return response;
}

async function mayHaveLostRace(response: Response): Promise<boolean> {
  if (response.status !== 400) return false;
  const refusal = await response.clone().json<{ error_description?: string }>();
  return refusal.error_description === "invalid refresh token";
}

export async function revoke(request: Request, env: Env): Promise<Response> {
  const body = await readForm(request);
  // Given the wrong hint, better-auth answers 200 and revokes nothing. RFC 7009 says to search on.
  body.delete("token_type_hint");
  return askLibrary(env, REVOKE_PATH, { from: request, pass: "authorization", body });
}
