import { createMcpHandler, fromJsonSchema, McpServer } from "@modelcontextprotocol/server";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseExact } from "#json/parse";
import type { Json } from "#json/value";
import { mirroredHeaders } from "./mirror.ts";
import { encodeRequest, MODERN_VERSION } from "./wire.ts";

const inputSchema = {
  type: "object",
  properties: { text: { type: "string", "x-mcp-header": "Text" }, count: { type: "integer", "x-mcp-header": "Count" } },
} as const;

/** The SDK's high-level server, which refuses a call whose headers and body disagree. */
const handler = createMcpHandler(() => {
  const server = new McpServer({ name: "strict", version: "1" });
  server.registerTool("act", { inputSchema: fromJsonSchema(inputSchema) }, () => ({ content: [] }));
  return server;
});

async function statusOf(args: Json, mirrored = mirroredHeaders("act", { inputSchema }, args)) {
  const call = { method: "tools/call", params: { name: "act", arguments: args }, mirrored };
  const { url, ...init } = encodeRequest("http://localhost/mcp", { version: MODERN_VERSION, id: null }, "1", call);
  return (await handler.fetch(new Request(url, init))).status;
}

test("the SDK's server accepts the headers for any argument, and refuses a call without them", async () => {
  const text = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom("", " a", "a\tb", "=?base64?YQ==?=", "=?base64?="),
  );
  const count = fc.constantFrom("0", "-0", "-7", "42.0", "1e3", "9007199254740991", "9007199254740993", "1e30");
  const accepted = async (words: string, digits: string) =>
    (await statusOf({ text: words, count: parseExact(digits) })) === 200;
  await fc.assert(fc.asyncProperty(text, count, accepted), { seed: 1, numRuns: 100 });
  expect(await statusOf({ text: "a" }, { "mcp-name": "act" })).toBe(400);
});
