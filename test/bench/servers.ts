// A program, started by the benchmark: the upstream, or the pass-through proxy in front of the URL given.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { startPassThrough } from "../support/pass-through.ts";

const LINE = "The quick brown fox jumps over the lazy dog, and then rests.\n";
const inputSchema = {
  type: "object",
  properties: { id: { type: "string" }, amount: { type: "integer" } },
  required: ["id"],
};
const RUN = {
  get_item: ({ id }) => id,
  put_item: ({ id }) => id,
  get_slowly: ({ id, amount }) => sleep(amount, id),
  get_bytes: ({ id, amount }) => id + LINE.repeat(amount / LINE.length),
};

/** `/mcp` has the four tools above. `/many/N` has N, with descriptions to search. */
function toolsAt(path: string) {
  const many = Number(/^\/many\/(\d+)/.exec(path)?.[1] ?? 0);
  if (!many) return Object.keys(RUN).map((name) => ({ name, inputSchema }));
  const [verbs, nouns] = [
    ["List", "Create", "Update", "Archive", "Export", "Merge", "Assign"],
    ["invoice", "customer", "ticket", "order", "report", "contract", "shipment", "refund", "project", "note", "user"],
  ];
  return Array.from({ length: many }, (_, n) => ({
    name: `get_thing_${n}`,
    description: `${verbs[n % verbs.length]} a ${nouns[n % nouns.length]} of region ${n % 97}, by its id.`,
    inputSchema,
  }));
}

async function startUpstream(): Promise<string> {
  const sessions = new Map();
  async function open(path: string) {
    const server = new Server({ name: "bench", version: "1.0.0" }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: toolsAt(path) }));
    server.setRequestHandler(CallToolRequestSchema, async ({ params }) => ({
      content: [{ type: "text", text: await RUN[params.name](params.arguments) }],
    }));
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      enableJsonResponse: true,
      onsessioninitialized: (id) => void sessions.set(id, transport),
    });
    await server.connect(transport);
    return transport;
  }
  const http = createServer(async (request, response) => {
    const body = request.method === "POST" ? await json(request) : undefined;
    const transport = sessions.get(request.headers["mcp-session-id"]) ?? (await open(request.url));
    await transport.handleRequest(request, response, body);
  });
  http.keepAliveTimeout = 0;
  await once(http.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${http.address().port}/mcp`;
}

const [target] = process.argv.slice(2);
// The proxy logs several lines for each request, which would count against it.
console.log = () => {};
process.on("disconnect", () => process.exit());
process.send(target ? (await startPassThrough(target)).url : await startUpstream());
