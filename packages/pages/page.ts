import { html, raw } from "hono/html";
import type { HtmlEscapedString } from "hono/utils/html";

const STYLE = `
:root { color-scheme: light dark; --ink: light-dark(#1c2127, #e6e9ec); --quiet: light-dark(#56606b, #a0a9b3);
  --ground: light-dark(#f5f6f7, #14171a); --card: light-dark(#fff, #1e2226); --line: light-dark(#d3d8dd, #3a4149);
  --accent: light-dark(#1f5f8b, #8cc2e8); --alert: light-dark(#a3271c, #f2a49b) }
* { box-sizing: border-box }
body { margin: 0; padding: 10vh 1rem 2rem; background: var(--ground); color: var(--ink);
  font: 1rem/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
header, main { max-width: 28rem; margin: 0 auto }
header { padding: 0 0 .75rem; color: var(--quiet); font-weight: 600 }
main { padding: 2rem; background: var(--card); border: 1px solid var(--line); border-radius: .5rem }
main > :last-child { margin-bottom: 0 }
h1 { margin: 0 0 1rem; font-size: 1.375rem; line-height: 1.25 }
a { color: var(--accent) }
code { font: .875rem ui-monospace, monospace }
label, dt { display: block; margin-top: 1rem; color: var(--quiet); font-size: .875rem }
dd { margin: 0; overflow: hidden }
input, button { padding: .5rem .75rem; border: 1px solid var(--quiet); border-radius: .375rem; font: inherit }
input { display: block; width: 100%; margin-top: .25rem; background: var(--card); color: var(--ink) }
button { margin: 1.5rem .5rem 0 0; padding-inline: 1.25rem; border-color: var(--accent); background: var(--accent);
  color: var(--card); font-weight: 600; cursor: pointer }
.choice { margin-top: .25rem; color: inherit; font-size: inherit }
.choice input { display: inline; width: auto }
button.quiet { border-color: var(--quiet); background: none; font-weight: 400 }
a.button { display: block; padding: .5rem 1.25rem; border: 1px solid var(--accent); border-radius: .375rem; font-weight: 600;
  text-align: center; text-decoration: none }
.links { display: flex; flex-wrap: wrap; gap: .25rem 1rem; margin-top: 1.5rem; font-size: .875rem }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px }
.quiet { color: var(--quiet) }
.alert { padding-left: .75rem; border-left: 3px solid var(--alert); color: var(--alert) }
`;

/** A whole page, headed by `title`, that runs no script, loads nothing and cannot be framed or cached. */
export async function page(
  title: string,
  body: HtmlEscapedString | Promise<HtmlEscapedString>,
  init: ResponseInit = {},
): Promise<Response> {
  const nonce = crypto.randomUUID();
  const headers = new Headers(init.headers);
  headers.set("content-type", "text/html; charset=utf-8");
  // No form-action: browsers apply it to the redirects after a form, and consent redirects to the client.
  headers.set(
    "content-security-policy",
    `default-src 'none'; style-src 'nonce-${nonce}'; base-uri 'none'; frame-ancestors 'none'`,
  );
  headers.set("cache-control", "no-store");
  // Under no-referrer a browser posts our own forms with `Origin: null`.
  headers.set("referrer-policy", "same-origin");
  headers.set("x-content-type-options", "nosniff");
  const document = await html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · Postern</title>
<style nonce="${nonce}">${raw(STYLE)}</style>
</head>
<body>
<header>Postern</header>
<main>
<h1>${title}</h1>
${body}
</main>
</body>
</html>
`;
  return new Response(document.toString(), { ...init, headers });
}
