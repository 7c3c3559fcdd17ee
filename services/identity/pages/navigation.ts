import { refusalPage } from "./refusal.ts";

/** A 303, so that a browser never repeats a posted password at the next address. */
export function seeOther(location: string, cookiesFrom?: Response): Response {
  const headers = new Headers({ location, "cache-control": "no-store" });
  for (const cookie of cookiesFrom?.headers.getSetCookie() ?? []) headers.append("set-cookie", cookie);
  return new Response(null, { status: 303, headers });
}

/** Sends the browser to the next step that better-auth's answer names. */
export async function onward(answer: Response): Promise<Response> {
  if (answer.status >= 500) throw new Error(`better-auth answered ${answer.status}`);
  const { url } = await answer.json<{ url?: string }>();
  return url ? seeOther(url, answer) : refusalPage("The request is no longer valid. Start again from the application.");
}
