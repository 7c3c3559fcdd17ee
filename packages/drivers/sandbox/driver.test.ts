import { expect, test } from "vitest";
import { Card } from "#contracts/card";
import { compileSchema, type Validator } from "#validator/compile";
import { type DriverContext, NotSentError } from "../driver.ts";
import { sandboxDriver } from "./driver.ts";
import { SANDBOX_TOOLS } from "./tools.ts";

const { endpoint } = Card.parse({ name: "sandbox", protocol: "sandbox" });

function contextWith(fetch: DriverContext["fetch"]): DriverContext {
  const session = { saved: null, idleMs: 0, save: () => Promise.reject(new Error("The sandbox keeps nothing")) };
  return { endpoint, fetch, signal: new AbortController().signal, now: Date.now, session };
}

const closed = contextWith(() => Promise.reject(new NotSentError("The gate is closed")));

function invoke(context: DriverContext, name: string, args: object, execution = "exe_1") {
  const call = { execution, kind: "tool", name, access: "read", definition: "{}" } as const;
  return sandboxDriver.invoke(context, { ...call, arguments: JSON.stringify(args) });
}

async function call(name: string, args: object, execution?: string) {
  const gated: boolean[] = [];
  const context = contextWith(async (request) => {
    gated.push(sandboxDriver.isInvocation(request));
    return (await sandboxDriver.serve?.(request)) ?? Response.error();
  });
  const reply = await invoke(context, name, args, execution);
  expect(gated).toEqual([true]);
  return reply.kind === "result" ? JSON.parse(reply.result) : reply;
}

test("it lists its four tools without a request", async () => {
  const { capabilities, problem } = await sandboxDriver.list(closed);
  expect(problem).toBeNull();
  expect(capabilities.map(({ name }) => name)).toEqual([
    "search_documents",
    "read_document",
    "list_tickets",
    "create_ticket",
  ]);
  expect(capabilities.map(({ definition }) => JSON.parse(definition))).toEqual(
    SANDBOX_TOOLS.map((tool) => tool.definition),
  );
});

test.each([
  ["search_documents", { query: "REFUND policy" }, { documents: [{ id: "doc-3" }, { id: "doc-5" }] }],
  ["search_documents", { query: "refund policy", limit: 1 }, { documents: [{ id: "doc-3" }] }],
  ["search_documents", { query: ".*" }, { documents: [] }],
  ["read_document", { id: "doc-1" }, { title: "Onboarding checklist" }],
  ["list_tickets", {}, { tickets: [{}, {}, {}, {}] }],
  ["list_tickets", { status: "open", priority: "urgent" }, { tickets: [{ id: "ticket-103" }] }],
  ["create_ticket", { title: "Printer" }, { title: "Printer", priority: "normal", status: "open" }],
  [
    "create_ticket",
    { title: "Printer", description: "Jammed", priority: "high" },
    { description: "Jammed", priority: "high" },
  ],
])("%s answers %j within its own schemas", async (name, args, expected) => {
  const { content, structuredContent } = await call(name, args);
  expect(structuredContent).toMatchObject(expected);
  expect(JSON.parse(content[0].text)).toEqual(structuredContent);
  const definition = SANDBOX_TOOLS.find((tool) => tool.definition.name === name)?.definition;
  expect((compileSchema(definition?.inputSchema ?? false) as Validator).validate(args)).toBeNull();
  expect((compileSchema(definition?.outputSchema ?? false) as Validator).validate(structuredContent)).toBeNull();
});

test.each([
  ["read_document", { id: "doc-0" }, "No document"],
  ["create_ticket", { title: 1 }, "title"],
  ["constructor", {}, "no such tool"],
])("%s with %j is a tool error", async (name, args, cause) => {
  expect(await call(name, args)).toEqual({
    isError: true,
    content: [{ type: "text", text: expect.stringContaining(cause) }],
  });
});

test("each execution creates a ticket with an id of its own", async () => {
  const [first, second] = await Promise.all(["exe_1", "exe_2"].map((id) => call("create_ticket", { title: "A" }, id)));
  expect(first.structuredContent.id).not.toBe(second.structuredContent.id);
});

test("it has no answer when the gate is closed", async () => {
  expect(await invoke(closed, "list_tickets", {})).toMatchObject({ kind: "failed", detail: "The gate is closed" });
});

test("it is located at a name that never resolves, and takes no URL", () => {
  expect(sandboxDriver.locate(endpoint)).toEqual({ url: "https://sandbox.invalid/" });
  expect(sandboxDriver.locate({ ...endpoint, url: "https://example.com/" })).toMatchObject({ field: "url" });
});
