import { startAgent } from "../a2a-agent.ts";
import { never } from "../server.ts";
import type { Subject } from "../subject.ts";

export default ["1.0", "0.3"].map((version) => ({
  name: `a2a ${version}`,
  async start() {
    const agent = await startAgent({
      version,
      run(text, act) {
        if (text === "drop") agent.drop();
        return text === "hang" || text === "drop" ? never() : act.reply([{ text }]);
      },
    });
    return {
      card: { protocol: "a2a", endpoint: { url: agent.url } },
      capability: { kind: "agent", name: "translate" },
      args: (message) => ({ message }),
      received: () => agent.runs.map(({ text }) => text),
      drift: () => Object.assign(agent.card.skills[0], { description: "Something else" }),
    };
  },
})) satisfies Subject[];
