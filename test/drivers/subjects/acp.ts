import { acpServer } from "../../bridge/acp-server.ts";
import type { Subject } from "../subject.ts";

export default [
  {
    name: "acp",
    async start() {
      const { url, received, settings } = await acpServer("http");
      return {
        card: { protocol: "acp", endpoint: { url } },
        capability: { kind: "agent", name: "prompt" },
        args: (prompt) => ({ prompt }),
        received: () => received,
        drift: () => Object.assign(settings, { name: "another" }),
      };
    },
  },
] satisfies Subject[];
