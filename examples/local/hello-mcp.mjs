import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const say = (text) => ({ content: [{ type: "text", text }] });

serveStdio(() => {
  const server = new McpServer({ name: "hello-mcp", version: "1.0.0" });
  server.registerTool(
    "echo",
    { description: "Repeats a text", inputSchema: z.object({ text: z.string() }) },
    ({ text }) => say(text),
  );
  server.registerTool("get_secret_status", { description: "Says whether ECHO_SECRET is set" }, () =>
    say(process.env.ECHO_SECRET ? "ECHO_SECRET is set" : "ECHO_SECRET is not set"),
  );
  return server;
});
