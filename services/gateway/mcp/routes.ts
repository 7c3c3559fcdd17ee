import { createMcpHandler, INVALID_REQUEST, PARSE_ERROR } from "@modelcontextprotocol/server";
import { type Context, Hono } from "hono";
import { ConnectionName } from "#contracts/card";
import { Refused } from "#contracts/reasons";
import { Calls } from "../call.ts";
import type { App } from "../env.ts";
import { withJsonBody } from "../guards/body.ts";
import { authenticate } from "../guards/token.ts";
import type { Exchange } from "./exchange.ts";
import { splitMessages } from "./messages.ts";
import { createServer } from "./server.ts";

const ENDPOINT = /^[\w-]{1,64}$/;

// The handler is built once, and `authInfo` is the SDK's way to hand each request's context to its server.
const handler = createMcpHandler(({ authInfo }) => createServer(authInfo?.extra?.exchange as Exchange));

function rpcError(code: number, message: string | undefined): Response {
  return Response.json({ jsonrpc: "2.0", id: null, error: { code, message } }, { status: 400 });
}

async function serve(c: Context<App>): Promise<Response> {
  const { endpoint = "", connection: scope = null } = c.req.param();
  if (!ENDPOINT.test(endpoint) || (scope !== null && !ConnectionName.safeParse(scope).success)) return c.notFound();
  const caller = await authenticate(c, `/mcp/${endpoint}${scope === null ? "" : `/${scope}`}`);
  if (caller instanceof Response) return caller;
  if (c.req.method !== "POST") return c.body(null, 405, { allow: "POST" });

  return withJsonBody(c, async (body) => {
    if (body instanceof Refused) return rpcError(PARSE_ERROR, body.detail);
    const messages = splitMessages(body);
    if ("problem" in messages) return rpcError(INVALID_REQUEST, messages.problem);
    const calls = new Calls(c, caller, scope);
    const exchange: Exchange = { env: c.env, caller, scope, calls, argumentsById: messages.argumentsById };
    const authInfo = { token: "", clientId: caller.client, scopes: [], extra: { exchange } };
    return calls.deliver(await handler.fetch(c.req.raw, { parsedBody: messages.parsedBody, authInfo }));
  });
}

export const mcp: Hono<App> = new Hono<App>().all("/:endpoint/:connection?", serve);
