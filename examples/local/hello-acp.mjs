// An agent with no model behind it. Whatever the prompt, it asks leave to read one file, and reports what it found.
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { Readable, Writable } from "node:stream";
import { agent, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

agent()
  .onRequest("initialize", () => ({
    protocolVersion: PROTOCOL_VERSION,
    agentInfo: { name: "hello-acp", version: "1" },
  }))
  .onRequest("session/new", () => ({ sessionId: crypto.randomUUID() }))
  .onRequest("session/prompt", async ({ params: { sessionId }, client }) => {
    const path = resolve("files/welcome.txt");
    const { outcome } = await client.request("session/request_permission", {
      sessionId,
      toolCall: { toolCallId: crypto.randomUUID(), kind: "read", title: "Read welcome.txt", locations: [{ path }] },
      options: [
        { optionId: "yes", name: "Allow", kind: "allow_once" },
        { optionId: "no", name: "Refuse", kind: "reject_once" },
      ],
    });
    const text = outcome.optionId === "yes" ? await readFile(path, "utf8") : "I may not read welcome.txt.";
    await client.notify("session/update", {
      sessionId,
      update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text } },
    });
    return { stopReason: "end_turn" };
  })
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
