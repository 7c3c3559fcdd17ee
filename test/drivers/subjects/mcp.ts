import { DROP, HANG } from "../../support/upstream.ts";
import { upstreamFor } from "../../support/world.ts";
import type { Subject } from "../subject.ts";

const echo = { name: "echo", run: ({ text }) => ({ hang: HANG, drop: DROP })[text] ?? text };

export default [
  {
    name: "mcp",
    async start() {
      const upstream = await upstreamFor({ tools: [echo] });
      return {
        card: { protocol: "mcp", endpoint: { url: upstream.url } },
        capability: { kind: "tool", name: "echo" },
        args: (text) => ({ text }),
        received: () => upstream.calls.map((call) => call.arguments.text),
        drift: () => upstream.setTools([{ ...echo, description: "Something else" }]),
      };
    },
  },
] satisfies Subject[];
