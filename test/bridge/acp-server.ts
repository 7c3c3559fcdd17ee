import { createServer } from "node:http";
import { createNodeHttpHandler, createNodeWebSocketUpgradeHandler } from "@agentclientprotocol/sdk/experimental/node";
import { AcpServer } from "@agentclientprotocol/sdk/experimental/server";
import { onTestFinished } from "vitest";
import { WebSocketServer } from "ws";
import { testAgent } from "./acp-agent.ts";
import { listen } from "./support.ts";

/** The test agent on HTTP and WebSocket. `methods` are those of the HTTP requests that it has had. */
export async function acpServer(scheme: "http" | "ws") {
  const [received, methods, sessions] = [[], [], new Map()];
  const settings = { name: "test" };
  const sockets = new WebSocketServer({ noServer: true });
  const drop = () => {
    http.closeAllConnections();
    for (const socket of sockets.clients) socket.terminate();
  };
  const hooks = { note: (text) => received.push(text), drop, name: () => settings.name, sessions };
  const acp = new AcpServer({ createAgent: () => testAgent(hooks) });
  const http = createServer(createNodeHttpHandler(acp))
    .on("request", ({ method }) => methods.push(method))
    .on("upgrade", createNodeWebSocketUpgradeHandler(acp, sockets));
  onTestFinished(drop);
  return { url: `${scheme}://${await listen(http)}/acp`, received, methods, settings };
}
