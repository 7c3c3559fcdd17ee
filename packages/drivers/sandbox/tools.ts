import type { JsonObject } from "#json/value";
import { PRIORITIES, STATUSES } from "./data.ts";

function object(properties: JsonObject, required: string[] = Object.keys(properties)): JsonObject {
  return { type: "object", properties, required, additionalProperties: false };
}

const text = { type: "string" };
const priority = { type: "string", enum: [...PRIORITIES] };
const status = { type: "string", enum: [...STATUSES] };
const ticket = object({ id: text, title: text, description: text, priority, status });
const reads = { readOnlyHint: true, openWorldHint: false };

/** The sandbox's tools, exactly as its driver lists them, and how each should be reviewed. */
export const SANDBOX_TOOLS: { access: "read" | "write"; definition: JsonObject }[] = [
  {
    access: "read",
    definition: {
      name: "search_documents",
      title: "Search documents",
      description: "Search the sample company's documents by keyword. The best matches come first.",
      inputSchema: object(
        {
          query: { ...text, minLength: 1, maxLength: 500, description: "Words to look for, such as: refund policy" },
          limit: { type: "integer", minimum: 1, maximum: 20, default: 5, description: "The most matches to return" },
        },
        ["query"],
      ),
      outputSchema: object({ documents: { type: "array", items: object({ id: text, title: text, excerpt: text }) } }),
      annotations: reads,
    },
  },
  {
    access: "read",
    definition: {
      name: "read_document",
      title: "Read a document",
      description: "Read one of the sample company's documents in full.",
      inputSchema: object({
        id: { ...text, minLength: 1, maxLength: 100, description: "An id from search_documents, such as doc-1" },
      }),
      outputSchema: object({ id: text, title: text, team: text, updated: text, body: text }),
      annotations: reads,
    },
  },
  {
    access: "read",
    definition: {
      name: "list_tickets",
      title: "List tickets",
      description: "List the sample company's tickets, optionally of one status or priority.",
      inputSchema: object(
        {
          status: { ...status, description: "Only tickets in this state" },
          priority: { ...priority, description: "Only tickets of this priority" },
        },
        [],
      ),
      outputSchema: object({ tickets: { type: "array", items: ticket } }),
      annotations: reads,
    },
  },
  {
    access: "write",
    definition: {
      name: "create_ticket",
      title: "Create a ticket",
      description: "Create a ticket and return it. The sandbox keeps nothing, so list_tickets will not show it.",
      inputSchema: object(
        {
          title: { ...text, minLength: 1, maxLength: 200, description: "The problem, in one line" },
          description: { ...text, maxLength: 10_000, description: "What happened, and what was expected" },
          priority: { ...priority, default: "normal", description: "How soon it needs attention" },
        },
        ["title"],
      ),
      outputSchema: ticket,
      annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: false, openWorldHint: false },
    },
  },
];
