import { parseExact } from "#json/parse";
import { isJsonObject, type JsonObject } from "#json/value";
import type { DriverContext, DriverReply, Invocation } from "../driver.ts";
import { failed } from "../failure.ts";
import { errorReply, isStale } from "./answer.ts";
import { Channel } from "./channel.ts";
import { type Opened, openSession, savedSession } from "./handshake.ts";
import { mirroredHeaders } from "./mirror.ts";
import { isModern, RESERVED_META_PREFIX, type RpcRequest, type Session } from "./wire.ts";

/** A write is never sent twice, so a session idle for longer than this is tested first. */
export const MAX_TRUSTED_IDLE_MS: number = 2000;

export async function invoke(context: DriverContext, invocation: Invocation): Promise<DriverReply> {
  const channel = new Channel(context);
  const reply = await call(context, channel, invocation).catch(() =>
    failed("bad_reply", "Postern could not read the call or its result."),
  );
  return channel.listChanged ? { ...reply, listChanged: true } : reply;
}

async function call(context: DriverContext, channel: Channel, invocation: Invocation): Promise<DriverReply> {
  const opened = await ensureSession(context, channel, invocation.access);
  if (opened.kind !== "open") return opened.kind === "rejected" ? errorReply(opened) : opened;
  const { session } = opened;

  const answer = await channel.request(session, requestFor(invocation, session));
  if (answer.kind === "result") return resultReply(answer.result);
  if (answer.kind === "failed") return answer;
  const stale = isStale(answer, session);
  // Without an id there is nothing to lose, and a server that changed version may say so in words not known here.
  if (stale || (session.id === null && answer.status === 400)) await context.session.save(null);
  return stale ? { kind: "session_expired" } : errorReply(answer);
}

async function ensureSession(context: DriverContext, channel: Channel, access: Invocation["access"]): Promise<Opened> {
  const session = savedSession(context);
  if (!session) return openSession(context, channel);
  if (access === "write" && session.id !== null && context.session.idleMs > MAX_TRUSTED_IDLE_MS) {
    const pong = await channel.request(session, { method: "ping", params: {} });
    // A server that has no ping still shows that it knows the session, by saying so in it.
    const alive = pong.kind === "result" || (pong.kind === "rejected" && pong.status === null && pong.code === -32601);
    if (!alive) return openSession(context, channel);
  }
  return { kind: "open", session };
}

function requestFor({ name, definition, arguments: text }: Invocation, session: Session): RpcRequest {
  const args = parseExact(text);
  const mirrored = isModern(session) ? mirroredHeaders(name, parseExact(definition), args) : {};
  return { method: "tools/call", params: { name, arguments: args }, mirrored };
}

/** Drops what belongs to this hop alone: the gateway adds its own for each client. */
function resultReply({ resultType = "complete", _meta, ...result }: JsonObject): DriverReply {
  if (resultType === "input_required") {
    const text = "The tool stopped to ask for more input, which Postern does not relay. The call did not finish.";
    return { kind: "error", text, refused: false, httpStatus: null };
  }
  if (resultType !== "complete") return failed("bad_reply", "The server's result is of a type that was not asked for.");
  const own = Object.entries(isJsonObject(_meta) ? _meta : {}).filter(([key]) => !key.startsWith(RESERVED_META_PREFIX));
  if (own.length > 0) result._meta = Object.fromEntries(own);
  return { kind: "result", result: JSON.stringify({ content: [], ...result }) };
}
