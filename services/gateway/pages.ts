import { Hono } from "hono";
import { html } from "hono/html";
import { API_PATH } from "#contracts/api/operations";
import { page } from "#pages/page";
import type { App } from "./env.ts";

// Where the links in refusals and notices lead. Nobody is signed in here, so they show nothing of any workspace.
// A name in the path goes into a command that someone will paste, so the routes take only harmless characters.

export const pages: Hono<App> = new Hono<App>()
  .get("/", (c) =>
    page(
      "This gateway is running",
      html`<p>Give your agent your personal URL, which starts with <code>${c.env.PUBLIC_URL}/mcp/</code>.</p>
        <p>Admins use the <code>postern</code> command or the <a href="${API_PATH}/openapi.json">admin API</a>.</p>`,
    ),
  )
  .get("/approvals/:id{apr_[0-9a-f]+}", (c) => {
    const id = c.req.param("id");
    return page(
      "A call needs approval",
      html`<p>An admin other than the requester can read and decide it:</p>
        <p><code>postern approvals show ${id}</code></p>
        <p><code>postern approvals allow ${id}</code></p>
        <p><code>postern approvals deny ${id}</code></p>
        <p class="quiet">Approving runs nothing. The agent then sends the same call again.</p>`,
    );
  })
  .get("/connect/:connection{[A-Za-z0-9][A-Za-z0-9_.-]*}", (c) =>
    page(
      `Connect ${c.req.param("connection")}`,
      html`<p>This connection needs a key or token from its provider. Store it with:</p>
        <p><code>postern secret set REF FIELD</code></p>
        <p>The refusal that your agent showed names the ref and the field. An admin also finds them with
          <code>postern connections show ${c.req.param("connection")}</code>.</p>
        <p class="quiet">The command reads the secret from standard input. Never paste it into a chat.</p>`,
    ),
  );
