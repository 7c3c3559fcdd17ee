import type { Api } from "#client/api";
import { SLOW_SERVER_PATH } from "#contracts/api/operating";
import { randomId } from "#sealing/hash";
import { judge, type Verdict } from "./checks.ts";

export const SLOW_CALLS = 20;

/** The most spans that were open at one instant. */
export function mostAtOnce(spans: [began: number, ended: number][]): number {
  return Math.max(0, ...spans.map(([time]) => spans.filter(([began, ended]) => began <= time && time < ended).length));
}

/**
 * Cloudflare lets one request await six responses at a time. Were that to hold for a whole workspace object, slow
 * upstreams would make its calls queue. These calls take the real path, to a server that reports when each ran.
 */
export async function checkOverlap(url: string, api: Api): Promise<Verdict> {
  const connection = `doctor-${randomId("").slice(-6)}`;
  const { problem } = await api("connections.create", { name: connection, url: url + SLOW_SERVER_PATH });
  try {
    if (problem) return judge(false, "", `The gateway could not reach its own slow server. ${problem}`);
    const found = await api("tools.list", { connection });
    await api("tools.review", {
      connection,
      tools: found.map(({ name, digest }) => ({ name, digest, access: "read" })),
    });
    const call = () => api("calls.create", { name: `${connection}__wait` });
    const results = await Promise.all(Array.from({ length: SLOW_CALLS }, call));

    const refused = results.find(({ isError }) => isError);
    if (refused) {
      const { status } = refused._meta["postern/outcome"] as { status: string };
      const byPolicy = status === "denied" || status === "approval_required";
      return {
        result: byPolicy ? "skipped" : "failed",
        detail: `A call ended as ${status}: ${refused.content[0]?.text}`,
      };
    }
    const most = mostAtOnce(results.map(({ content }) => JSON.parse(String(content[0]?.text))));
    const queued = `Only ${most} of ${SLOW_CALLS} ran at once, so a slow upstream will hold up a workspace's other calls`;
    return judge(most === SLOW_CALLS, `All ${SLOW_CALLS} ran at once`, queued);
  } finally {
    await api("connections.delete", { connection });
  }
}
