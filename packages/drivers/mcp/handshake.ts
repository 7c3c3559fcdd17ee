import { z } from "zod";
import { type JsonObject, member } from "#json/value";
import type { DriverContext } from "../driver.ts";
import { type Failed, failed } from "../failure.ts";
import { type Answer, describe, type Rejection } from "./answer.ts";
import type { Channel } from "./channel.ts";
import { CLIENT_INFO, LEGACY_VERSIONS, MODERN_VERSION, type Session } from "./wire.ts";

export const MAX_SESSION_ID_CHARS: number = 8192;

export type Opened = { kind: "open"; session: Session } | Rejection | Failed;

const SessionId = z
  .string()
  .max(MAX_SESSION_ID_CHARS)
  .regex(/^[!-~]+$/)
  .nullable();
const Offer = z.enum(["resources", "prompts"]);
const Saved = z.object({
  version: z.enum([MODERN_VERSION, ...LEGACY_VERSIONS]),
  id: SessionId,
  offers: z.array(Offer).optional(),
  announces: z.boolean().optional(),
});

function offersIn({ capabilities }: JsonObject): Pick<Session, "offers" | "announces"> {
  const offers = Offer.options.filter((offer) => member(capabilities, offer));
  const announces = ["tools", ...offers].some((list) => member(member(capabilities, list), "listChanged") === true);
  return { ...(offers.length > 0 && { offers }), ...(announces && { announces }) };
}

/**
 * One 2025 session serves all of a user's clients, so it declares what any of them might answer. Roots are left
 * out: a server would keep one client's for all, and some widen their own access by them.
 */
function capabilitiesFor({ config }: DriverContext): JsonObject {
  return { elicitation: { form: {}, url: {} }, ...(config?.sampling ? { sampling: {} } : {}) };
}

export function savedSession({ session: { saved } }: DriverContext): Session | null {
  try {
    return saved === null ? null : Saved.parse(JSON.parse(saved));
  } catch {
    return null;
  }
}

/**
 * Agrees on a version and saves the session. Concurrent first calls each open their own and the last one saved
 * stays; none is closed, since another call may be using it.
 */
export async function openSession(context: DriverContext, channel: Channel): Promise<Opened> {
  const opened = await negotiate(channel, capabilitiesFor(context));
  if (opened.kind === "open") await context.session.save(JSON.stringify(opened.session));
  if (opened.kind !== "rejected" || opened.status !== null) return opened;
  return failed("bad_reply", `The MCP handshake failed. ${describe(opened)}`);
}

async function negotiate(channel: Channel, capabilities: JsonObject): Promise<Opened> {
  const session = { version: MODERN_VERSION, id: null };
  const probe = await channel.request(session, { method: "server/discover", params: {} });
  if (probe.kind !== "result") return saysNothingOfVersion(probe) ? probe : initialize(channel, capabilities);
  const versions = probe.result.supportedVersions;
  return Array.isArray(versions) && versions.includes(MODERN_VERSION)
    ? { kind: "open", session: { ...session, ...offersIn(probe.result) } }
    : initialize(channel, capabilities);
}

/** A 2025 server turns the probe down in many ways, even with a 500. These failures would meet any request. */
function saysNothingOfVersion(probe: Rejection | Failed): boolean {
  if (probe.kind === "failed") return probe.cause !== "bad_reply" && probe.cause !== "no_reply";
  return probe.status !== null && (probe.status < 400 || [401, 403, 429, 502, 503, 504].includes(probe.status));
}

async function initialize(channel: Channel, capabilities: JsonObject): Promise<Opened> {
  const offer = (protocolVersion: string): Promise<Answer> =>
    channel.request(null, {
      method: "initialize",
      params: { protocolVersion, capabilities, clientInfo: CLIENT_INFO },
    });
  let answer = await offer(LEGACY_VERSIONS[0]);
  // A server should answer with a version of its own, but some refuse and list theirs.
  const supported = answer.kind === "rejected" && member(answer.data, "supported");
  const mutual = Array.isArray(supported) && LEGACY_VERSIONS.find((version) => supported.includes(version));
  if (mutual) answer = await offer(mutual);
  if (answer.kind !== "result") return answer;

  const { protocolVersion } = answer.result;
  const version = LEGACY_VERSIONS.find((known) => known === protocolVersion);
  if (!version) {
    const spoken = [MODERN_VERSION, ...LEGACY_VERSIONS].join(", ");
    return failed("bad_reply", `The server speaks none of these MCP versions: ${spoken}.`);
  }
  const id = SessionId.safeParse(answer.sessionId || null);
  if (!id.success) return failed("bad_reply", "The server's session id is too long, or is not visible ASCII.");
  const session = { version, id: id.data, ...offersIn(answer.result) };
  const refused = await channel.tell(session, { method: "notifications/initialized" });
  if (refused) return refused;
  // Some servers log nothing until they are given a level. Each client's own is applied later.
  if (session.id !== null && member(answer.result.capabilities, "logging")) {
    await channel.request(session, { method: "logging/setLevel", params: { level: "debug" } });
  }
  return { kind: "open", session };
}
