// An ACP agent on the official SDK. As a program it speaks stdio. A prompt that is JSON is a tool call to ask leave for.
import { appendFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { agent, ndJsonStream } from "@agentclientprotocol/sdk";

const OPTIONS = ["allow_always", "allow_once", "reject_once"].map((kind) => ({ kind, name: kind, optionId: kind }));

/** `sessions` holds each conversation's folder and prompts. */
export function testAgent({ note, drop, name, sessions }) {
  const say = (client, sessionId, text) =>
    client.notify("session/update", {
      sessionId,
      update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text } },
    });
  const cancels = new Map();
  return agent()
    .onRequest("initialize", () => ({
      protocolVersion: 1,
      agentCapabilities: { loadSession: true },
      agentInfo: { name: name(), version: "1" },
    }))
    .onRequest("session/new", ({ params: { cwd } }) => {
      const sessionId = crypto.randomUUID();
      sessions.set(sessionId, { cwd, prompts: [] });
      return { sessionId };
    })
    .onRequest("session/load", async ({ params: { sessionId }, client }) => {
      await say(client, sessionId, "(replayed)");
      return {};
    })
    .onNotification("session/cancel", ({ params }) => cancels.get(params.sessionId)?.())
    .onRequest("session/prompt", async ({ params: { sessionId, prompt }, client }) => {
      const [{ text }] = prompt;
      const session = sessions.get(sessionId);
      session.prompts.push(text);
      note(text);
      if (text === "drop") drop();
      if (text === "hang" || text === "drop") return new Promise(() => {});
      if (text === "wait") {
        await new Promise((resolve) => cancels.set(sessionId, resolve));
        note("cancelled");
        return { stopReason: "cancelled" };
      }
      let answer = text === "recall" ? JSON.stringify(session) : text;
      if (text.startsWith("{")) {
        const update = { sessionUpdate: "tool_call", toolCallId: "t", title: "Act", ...JSON.parse(text) };
        await client.notify("session/update", { sessionId, update });
        const asked = { sessionId, toolCall: { toolCallId: "t" }, options: OPTIONS };
        answer = (await client.request("session/request_permission", asked)).outcome.optionId;
      }
      for (const part of [answer.slice(0, 2), answer.slice(2)]) await say(client, sessionId, part);
      return { stopReason: "end_turn" };
    });
}

if (process.argv[1] === import.meta.filename) {
  const note = (text) => appendFileSync("journal", `${JSON.stringify(text)}\n`);
  testAgent({ note, drop: () => process.exit(3), name: () => "test", sessions: new Map() }).connect(
    ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)),
  );
}
