import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { agentOf, callText, messageOf } from "../support/agent.ts";
import { applyCard, refusalOf, reviewAll, useMesh } from "../support/world.ts";
import { acpServer } from "./acp-server.ts";
import { grpcServer } from "./grpc-server.ts";
import { bridgeFor, folderOf, until } from "./support.ts";

const mesh = useMesh();

describe.each(["stdio", "ws", "http"])("an ACP agent on %s", (transport) => {
  const policy = {
    default_effect: "allow",
    rules: [
      { effect: "deny", target: { kind: "permission", name: "execute" } },
      { effect: "ask", target: { kind: "permission", name: "delete" } },
    ],
  };

  async function connect() {
    const org = await mesh().organisation();
    const server = transport === "stdio" ? null : await acpServer(transport);
    const program = { command: process.execPath, args: [join(import.meta.dirname, "acp-agent.ts")] };
    const card = { name: "coder", protocol: "acp", endpoint: server ? { url: server.url } : program, policy };
    const folder = folderOf(card);
    if (!server) await bridgeFor(org, folder);
    expect((await applyCard(org, card)).discoveries[0].problem).toBeNull();
    const found = await org.admin.api("tools.list", { connection: "coder" });
    const tools = found
      .filter(({ name }) => name !== "fetch")
      .map(({ name, kind, digest }) => ({ name, kind, digest, access: "write" }))
      .map((tool) => (tool.name === "edit" ? { ...tool, resource: { fields: ["path"], allowed: ["/src/*"] } } : tool));
    await org.admin.api("tools.review", { connection: "coder", tools });
    const agent = await agentOf(org.member, { connection: "coder" });
    const prompt = (text, more = {}) => agent.call("prompt", { prompt: text, ...more });
    return { org, server, folder, agent, prompt, received: () => server?.received ?? folder.journal() };
  }

  test("has each request for leave decided by review, policy and approvals", async () => {
    const { org, agent, prompt } = await connect();
    expect(await agent.tools()).toEqual(["prompt"]);
    const ask = async (kind, ...paths) =>
      (await prompt(JSON.stringify({ kind, locations: paths.map((path) => ({ path })) }))).result.content[0].text;
    const answers = await Promise.all([
      ask("read"),
      ask("execute"),
      ask("fetch"),
      ask("edit", "/src/a"),
      ask("edit", "/src/a", "/etc/b"),
    ]);
    expect(answers).toEqual(["allow_once", "reject_once", "reject_once", "allow_once", "reject_once"]);
    const denied = (await org.admin.api("audit.list", { connection: "coder" })).filter(
      (row) => row.status === "denied",
    );
    expect(denied.map(({ tool, reason }) => `${tool} ${reason}`).sort()).toEqual([
      "edit resource_not_allowed",
      "execute policy",
      "fetch not_reviewed",
    ]);

    for (const [choice, expected] of [
      ["once", "allow_once"],
      ["deny", "reject_once"],
    ]) {
      const asking = ask("delete", `/${choice}`);
      const { id } = await until(async () => (await org.approver.api("approvals.list"))[0] ?? Promise.reject());
      await org.approver.api("approvals.decide", { id, choice });
      expect(await asking).toBe(expected);
    }
  });

  test("keeps each user's conversation, stops when cancelled, and is prompted once when it drops", async () => {
    const { org, server, folder, agent, prompt, received } = await connect();
    expect(await prompt("héllo")).toMatchObject({ status: "completed", text: "héllo" });
    const recalled = JSON.parse((await prompt("recall", { continue: true })).text);
    expect(recalled).toEqual({ cwd: server ? "/" : folder.path, prompts: ["héllo", "recall"] });
    if (transport === "http") expect(server.methods.filter((method) => method === "DELETE")).toHaveLength(3);
    const other = await agentOf(org.approver, { connection: "coder" });
    expect((await other.call("prompt", { prompt: "recall", continue: true })).status).toBe("not_sent");

    const leaving = new AbortController();
    agent.client
      .callTool({ name: "prompt", arguments: { prompt: "wait" } }, { signal: leaving.signal })
      .catch(() => {});
    await until(() => expect(received()).toContain("wait"));
    if (transport !== "http") {
      const second = await prompt("butt in", { continue: true });
      expect(second).toMatchObject({ status: "not_sent", text: expect.stringContaining("HTTP 409") });
    }
    leaving.abort();
    await until(() => expect(received()).toContain("cancelled"));

    expect((await prompt("drop")).status).toBe("uncertain");
    expect((await prompt("after")).status).toBe("completed");
    expect(received()).toEqual(["héllo", "recall", "wait", "cancelled", "drop", "after"]);
  });
});

describe("a gRPC service", () => {
  async function connect(endpoint, options = {}) {
    const org = await mesh().organisation();
    const folder = folderOf();
    const server = await grpcServer(folder.path, options);
    const card = { name: "bank", protocol: "grpc", endpoint: { url: server.url, bridge: "local", ...endpoint } };
    folder.write(card);
    await bridgeFor(org, folder);
    return { org, server, discovery: (await applyCard(org, card)).discoveries[0] };
  }

  test.each([
    ["a .proto file", { proto: "bank.proto" }, false],
    ["reflection", {}, true],
  ])("described by %s is called with every digit, and its streams are skipped", async (_, endpoint, reflection) => {
    const { org, server, discovery } = await connect({ ...endpoint, headers: { "X-Team": "ops" } }, { reflection });
    expect(discovery).toMatchObject({ problem: null, added: ["Bank_Echo"], skipped: [{ name: "Bank_Watch" }] });
    await reviewAll(org, "bank");
    const { call, post } = await agentOf(org.member, { connection: "bank" });

    const rest = { counts: { a: 1 }, at: "2026-01-31T09:00:00Z", replyTo: { text: "é" }, token: "AAE=" };
    const numbers = '"accountId":9007199254740993,"amounts":[{"units":1.8446744073709551615e19,"currency":"JPY"}]';
    const { result } = await messageOf(
      await post(callText("Bank_Echo", `{${numbers},${JSON.stringify(rest).slice(1)}`)),
    );
    const amounts = [{ units: "18446744073709551615", currency: "JPY" }];
    expect(result.structuredContent).toEqual({ ...rest, accountId: "9007199254740993", amounts });
    expect(server.calls).toMatchObject([{ account_id: "9007199254740993", amounts, metadata: { "x-team": "ops" } }]);

    expect((await call("Bank_Echo", { account_id: 1 })).reason).toBe("invalid_arguments");
    expect((await call("Bank_Echo", { at: "yesterday" })).text).toContain("do not fit the method");
    expect((await call("Bank_Echo", { text: "missing" })).text).toContain("NOT_FOUND. No such note");
    server.stop();
    expect(await call("Bank_Echo", { text: "down" })).toMatchObject({ status: "not_sent", reason: "unreachable" });
    expect(server.calls).toHaveLength(2);
  });

  test("that cannot be described or reached says why", async () => {
    expect((await connect({})).discovery.problem).toContain("endpoint.proto");
    const { org, discovery } = await connect({ proto: "lost.proto" });
    expect(discovery.problem).toContain("cannot use lost.proto");
    const direct = applyCard(org, { name: "bank", protocol: "grpc", endpoint: { url: "https://bank.example.com" } });
    expect((await refusalOf(direct)).mistakes).toMatchObject([{ field: "endpoint.bridge" }]);
  });
});
