import type { Caller } from "#contracts/identity";
import { Refused } from "#contracts/reasons";
import type { Env } from "../env.ts";
import { askRuntime } from "../runtime.ts";

/** Streams the audit a page at a time. A page that fails breaks the stream, so a short export is never taken as whole. */
export async function exportAudit(env: Env, caller: Caller): Promise<Response | Refused> {
  const first = await askRuntime(env, caller, "audit.export", { after: 0, until: null });
  if (first instanceof Refused) return first;
  let page = first;
  const body = new ReadableStream<Uint8Array>({
    start: (controller) => controller.enqueue(Buffer.from(first.lines)),
    async pull(controller) {
      if (page.last >= page.until) return controller.close();
      const next = await askRuntime(env, caller, "audit.export", { after: page.last, until: page.until });
      if (next instanceof Refused) throw new Error(`The export was stopped: ${next.reason}`);
      page = next;
      controller.enqueue(Buffer.from(page.lines));
    },
  });
  return new Response(body, { headers: { "content-type": "application/jsonl", "cache-control": "no-store" } });
}
