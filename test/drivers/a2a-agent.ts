import { randomUUID } from "node:crypto";
import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import * as modern from "@a2a-js/sdk/server/express";
import { DefaultRequestHandler as OldHandler, InMemoryTaskStore as OldStore } from "a2a-sdk-0.3/server";
import * as legacy from "a2a-sdk-0.3/server/express";
import { serve } from "./server.ts";

const stateOf = (state) => `TASK_STATE_${state.toUpperCase().replace("-", "_")}`;

function oldPart({ text, data, raw, url, filename: name, mediaType: mimeType }) {
  if (text !== undefined) return { kind: "text", text };
  return data
    ? { kind: "data", data }
    : { kind: "file", file: { name, mimeType, ...(raw ? { bytes: raw } : { uri: url }) } };
}

/** The same few acts on each version's own SDK. Parts are given in the JSON of 1.0. */
const SDKS = {
  "1.0": {
    express: modern,
    handler: (card, executor) => new DefaultRequestHandler(AgentCard.fromJSON(card), new InMemoryTaskStore(), executor),
    address: (url, protocolBinding) => ({ supportedInterfaces: [{ url, protocolBinding, protocolVersion: "1.0" }] }),
    textOf: ({ parts }) => parts[0].content.value,
    events(ids) {
      const say = (parts) => ({ ...ids, messageId: randomUUID(), role: "ROLE_AGENT", parts });
      return {
        reply: (parts) => AgentEvent.message(Message.fromJSON({ ...say(parts), taskId: undefined })),
        start: () => AgentEvent.task(Task.fromJSON({ ...ids, id: ids.taskId, status: { state: stateOf("working") } })),
        artifact: (parts) =>
          AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ ...ids, artifact: { artifactId: "a", parts } })),
        status: (state, text) =>
          AgentEvent.statusUpdate(
            TaskStatusUpdateEvent.fromJSON({
              ...ids,
              status: { state: stateOf(state), message: text && say([{ text }]) },
            }),
          ),
      };
    },
  },
  "0.3": {
    express: legacy,
    handler: (card, executor) => new OldHandler(card, new OldStore(), executor),
    address: (url, preferredTransport) => ({ url, preferredTransport, protocolVersion: "0.3.0" }),
    textOf: ({ parts }) => parts[0].text,
    events(ids) {
      const say = (parts) => ({
        kind: "message",
        ...ids,
        messageId: randomUUID(),
        role: "agent",
        parts: parts.map(oldPart),
      });
      return {
        reply: (parts) => ({ ...say(parts), taskId: undefined }),
        start: () => ({ kind: "task", id: ids.taskId, contextId: ids.contextId, status: { state: "working" } }),
        artifact: (parts) => ({
          kind: "artifact-update",
          ...ids,
          artifact: { artifactId: "a", parts: parts.map(oldPart) },
        }),
        status: (state, text) => ({
          kind: "status-update",
          ...ids,
          status: { state, message: text && say([{ text }]) },
          final: state !== "working",
        }),
      };
    },
  },
};

/**
 * An agent on the official SDK of its version, served under a path. `run(text, act)` is given `reply`, `start`,
 * `artifact` and `status`. `card` may be edited, and `intercept` may answer a request in the SDK's place.
 */
export async function startAgent({ version = "1.0", transport = "JSONRPC", run }) {
  const sdk = SDKS[version];
  const server = await serve();
  const url = `${server.url}/agents/translator`;
  const card = {
    name: "Translator",
    description: "Translates",
    version: "1",
    capabilities: {},
    skills: [{ id: "translate", name: "Translate", description: "Translates a text", tags: [] }],
    ...sdk.address(`${url}/v`, transport),
  };
  const agent = { ...server, url, card, runs: [], intercept: (_request, _response, next) => next() };
  const requestHandler = sdk.handler(card, {
    async execute({ userMessage, taskId, contextId }, bus) {
      const text = sdk.textOf(userMessage);
      agent.runs.push({ text, taskId, contextId });
      const events = Object.entries(sdk.events({ taskId, contextId }));
      await run(
        text,
        Object.fromEntries(events.map(([name, make]) => [name, (...args) => bus.publish(make(...args))])),
      );
      bus.finished();
    },
    cancelTask: async (_taskId, bus) => bus.finished(),
  });
  const route = transport === "JSONRPC" ? sdk.express.jsonRpcHandler : sdk.express.restHandler;
  server.app.use((...args) => agent.intercept(...args));
  server.app.get("/agents/translator/.well-known/agent-card.json", (_request, response) => response.json(card));
  server.app.use(
    "/agents/translator/v",
    route({ requestHandler, userBuilder: sdk.express.UserBuilder.noAuthentication }),
  );
  return agent;
}
