import { MAX_TOOLS_PER_CONNECTION } from "#contracts/limits";
import type { Json, JsonObject } from "#json/value";
import type { DriverContext, Listing } from "../driver.ts";
import type { Failed } from "../failure.ts";
import { describe, isStale, type Rejection } from "./answer.ts";
import { Channel } from "./channel.ts";
import { sortTools } from "./definitions.ts";
import { openSession, savedSession } from "./handshake.ts";
import { isModern, type Session } from "./wire.ts";

/** Ends a walk whose pages are empty and whose cursors never repeat. */
export const MAX_LIST_PAGES: number = 500;

export async function list(context: DriverContext): Promise<Listing> {
  const channel = new Channel(context);
  const saved = savedSession(context);
  if (saved) {
    const { listing, renew } = await walk(channel, saved);
    if (!renew) return listing;
  }
  const opened = await openSession(context, channel);
  if (opened.kind === "open") return (await walk(channel, opened.session)).listing;
  const elsewhere = opened.kind === "rejected" && (opened.status === 404 || opened.status === 405);
  const hint = elsewhere ? " Check that the URL is its Streamable HTTP endpoint, which often ends in /mcp." : "";
  return { capabilities: [], skipped: [], problem: problemOf(opened) + hint };
}

function problemOf(answer: Rejection | Failed): string {
  return answer.kind === "failed" ? answer.detail : describe(answer);
}

/** `renew` says that a new session might do better. */
async function walk(channel: Channel, session: Session): Promise<{ listing: Listing; renew: boolean }> {
  let offered: Json[] = [];
  const cursors = new Set<string>();
  const end = (problem: string | null, renew = false) => ({
    listing: { ...sortTools(offered.slice(0, MAX_TOOLS_PER_CONNECTION), isModern(session)), problem },
    renew,
  });

  let params: JsonObject = {};
  while (cursors.size < MAX_LIST_PAGES) {
    const answer = await channel.request(session, { method: "tools/list", params });
    if (answer.kind === "failed") return end(problemOf(answer));
    if (answer.kind === "rejected") return end(problemOf(answer), answer.status === 400 || isStale(answer, session));
    const { tools, nextCursor = null } = answer.result;
    if (!Array.isArray(tools)) return end("The server's answer has no list of tools.");
    offered = offered.concat(tools);
    if (offered.length > MAX_TOOLS_PER_CONNECTION) {
      return end(`The server lists more than ${MAX_TOOLS_PER_CONNECTION} tools.`);
    }
    // Servers written in Go mark the last page with an empty cursor.
    if (nextCursor === null || nextCursor === "") return end(null);
    if (typeof nextCursor !== "string") return end("The server's cursor is not text.");
    if (cursors.has(nextCursor)) return end("The server repeated a cursor, so its list of tools has no end.");
    cursors.add(nextCursor);
    params = { cursor: nextCursor };
  }
  return end(`The server's list of tools has more than ${MAX_LIST_PAGES} pages.`);
}
