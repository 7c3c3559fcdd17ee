import type { Steps } from "../api/step.ts";
import { Calls } from "../call.ts";

export const capabilitySteps: Steps = {
  async "calls.create"(c, caller, call) {
    const calls = new Calls(c, caller, null);
    const { result } = await calls.send(call, { request: null });
    return calls.deliver(
      new Response(result, { headers: { "content-type": "application/json", "cache-control": "no-store" } }),
    );
  },
};
