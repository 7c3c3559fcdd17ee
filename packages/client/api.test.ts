import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { createApi } from "./api.ts";

async function serve(status: number, answer: string, headers = {}) {
  const seen: string[] = [];
  const server = createServer(async (request, response) => {
    seen.push(`${request.method} ${request.url} ${await text(request)}`.trim());
    response.writeHead(status, { ...headers, connection: "close" }).end(answer);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { seen, server, url, api: createApi({ url, token: "token" }) };
}

test("input goes to the path, the query or the body", async () => {
  const { api, seen } = await serve(200, "{}");
  await api("tools.get", { connection: "up", tool: "a/b?$&" });
  await api("policy.diff", { from: 1, to: undefined, connection: "a&b" });
  await api("members.update", { email: "a+b@example.test", role: "admin" });
  expect(seen).toEqual([
    "GET /api/v1/connections/up/tools/a%2Fb%3F%24%26",
    "GET /api/v1/policy/diff?from=1&connection=a%26b",
    'PATCH /api/v1/members/a%2Bb%40example.test {"role":"admin"}',
  ]);
});

test.each(["", ".", ".."])("the name %j cannot turn one route into another", async (tool) => {
  const { api, seen } = await serve(200, "{}");
  await expect(api("tools.withdraw", { connection: "up", tool })).rejects.toThrow("The tool cannot be");
  expect(seen).toEqual([]);
});

test("a redirect is an error, and is not followed", async () => {
  const { api, seen } = await serve(307, "<html>", { location: "/elsewhere" });
  await expect(api("me.get")).rejects.toMatchObject({ problem: { status: 307, reason: "unexpected_answer" } });
  expect(seen).toHaveLength(1);
});

test("a gateway that is down is named", async () => {
  const { api, server, url } = await serve(200, "{}");
  await once(server.close(), "close");
  await expect(api("me.get")).rejects.toThrow(`No answer from ${url}: connect ECONNREFUSED`);
});
