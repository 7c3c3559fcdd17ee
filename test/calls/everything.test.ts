import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectClient, outcomeOf, SDKS } from "../support/agent.ts";
import { startEverything } from "../support/everything.ts";
import { signIn } from "../support/oauth.ts";
import { reviewAll, useMesh } from "../support/world.ts";

const mesh = useMesh();
let everything;
let org;

beforeAll(async () => {
  [everything, org] = await Promise.all([startEverything(), mesh().organisation()]);
  const report = await org.admin.api("connections.create", { name: "everything", url: everything.url });
  expect(report).toMatchObject({ problem: null, skipped: [] });
  const reviewed = await reviewAll(org, "everything");
  expect(reviewed).toHaveLength(report.found);
});
afterAll(() => everything.close());

const CALLS = [
  ["echo", { message: "héllo 世界 \u2028 \ud83d\ude00" }],
  ["get-sum", { a: 2, b: 0.5 }],
  ["get-tiny-image", {}],
  ["get-annotated-message", { messageType: "error", includeImage: true }],
  ["get-structured-content", { location: "Chicago" }],
  ["get-resource-links", { count: 3 }],
];

describe.each(SDKS)("SDK %s, signed in by OAuth", (sdk) => {
  test.each([
    ["a personal URL", "", "everything__"],
    ["a connection URL", "/everything", ""],
  ])("gets on %s what it gets directly", async (_, suffix, prefix) => {
    const url = org.member.mcpUrl + suffix;
    const { provider } = await signIn({ ...org.member, url, sdk });
    const [through, direct] = await Promise.all([
      connectClient(sdk, url, { authProvider: provider }),
      connectClient(sdk, everything.url),
    ]);
    const [listed, offered] = await Promise.all([through.listTools(), direct.listTools()]);

    for (const [name, args] of CALLS) {
      const { description, inputSchema, outputSchema } = offered.tools.find((tool) => tool.name === name);
      const same = listed.tools.find((tool) => tool.name === prefix + name);
      expect([same.description, same.inputSchema, same.outputSchema]).toEqual([description, inputSchema, outputSchema]);

      const result = await through.callTool({
        name: prefix + name,
        arguments: args,
        _meta: { "postern/control": { idempotencyKey: crypto.randomUUID() } },
      });
      const expected = await direct.callTool({ name, arguments: args });
      expect(outcomeOf(result).status).toBe("completed");
      expect(result.content).toEqual(expected.content);
      expect(result.structuredContent).toEqual(expected.structuredContent);
    }
    expect(through.getInstructions()).toContain("Never invent a tool name");
    await Promise.all([through.close(), direct.close()]);
  });
});
