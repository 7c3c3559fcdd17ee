import { z } from "zod";
import type { JsonObject } from "#json/value";
import { sha256Hex } from "#sealing/hash";
import { DOCUMENTS, PRIORITIES, STATUSES, TICKETS } from "./data.ts";

type Tool = (args: unknown, execution: string) => JsonObject;

const failure = (text: string): JsonObject => ({ content: [{ type: "text", text }], isError: true });

const success = (value: JsonObject): JsonObject => ({
  content: [{ type: "text", text: JSON.stringify(value) }],
  structuredContent: value,
});

/** An admin may attach a looser validator than the tool's own schema, so the arguments are not taken on trust. */
function tool<Args>(schema: z.ZodType<Args>, run: (args: Args, execution: string) => JsonObject): Tool {
  return (args, execution) => {
    const parsed = schema.safeParse(args);
    return parsed.success ? run(parsed.data, execution) : failure(z.prettifyError(parsed.error));
  };
}

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

function search(query: string): JsonObject[] {
  const sought = wordsOf(query);
  const hits = (text: string) => sought.filter((start) => wordsOf(text).some((word) => word.startsWith(start))).length;
  return DOCUMENTS.map((document) => ({ document, score: 3 * hits(document.title) + hits(document.body) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ document: { id, title, body } }) => {
      const sentences = body.split(/(?<=\.) /);
      return { id, title, excerpt: sentences.find(hits) ?? sentences[0] ?? "" };
    });
}

const priority = z.enum(PRIORITIES);

const TOOLS = new Map<string, Tool>(
  Object.entries({
    search_documents: tool(z.object({ query: z.string().max(1000), limit: z.int().min(1).default(5) }), (args) =>
      success({ documents: search(args.query).slice(0, args.limit) }),
    ),
    read_document: tool(z.object({ id: z.string() }), ({ id }) => {
      const document = DOCUMENTS.find((candidate) => candidate.id === id);
      return document ? success(document) : failure("No document has that id. Find one with search_documents.");
    }),
    list_tickets: tool(z.object({ status: z.enum(STATUSES).optional(), priority: priority.optional() }), (only) => {
      const ofStatus = TICKETS.filter((ticket) => !only.status || ticket.status === only.status);
      return success({ tickets: ofStatus.filter((ticket) => !only.priority || ticket.priority === only.priority) });
    }),
    create_ticket: tool(
      z.object({ title: z.string(), description: z.string().default(""), priority: priority.default("normal") }),
      (fields, execution) => success({ id: `ticket-${sha256Hex(execution).slice(0, 8)}`, ...fields, status: "open" }),
    ),
  }),
);

/** The result of one sandbox tool. The same call in the same execution always gives the same result. */
export function answer(name: string, args: unknown, execution: string): JsonObject {
  return TOOLS.get(name)?.(args, execution) ?? failure("The sandbox has no such tool.");
}
