import { expect, test } from "vitest";
import { capabilityUri } from "#contracts/capability";
import { agentOf, outcomeOf, textOf } from "../support/agent.ts";
import type { TestMesh } from "../support/mesh.ts";
import { applyCard, reviewAll } from "../support/world.ts";
import type { Subject } from "./subject.ts";

/** What every driver owes, whatever its protocol. */
export function contract(mesh: () => TestMesh, subject: Subject) {
  async function connect({ review = true } = {}) {
    const org = await mesh().organisation();
    const server = await subject.start(mesh(), org);
    const { card, capability } = server;
    const apply = (endpoint = {}) =>
      applyCard(org, { name: "up", ...card, endpoint: { ...card.endpoint, ...endpoint } });
    expect((await apply()).discoveries).toMatchObject([{ problem: null, skipped: [] }]);
    if (review) await reviewAll(org, "up", { [capability.name]: { access: "write" } });
    const uri = capabilityUri(card.protocol, { connection: "up", ...capability });
    const invoke = async (text, control = {}) => {
      const result = await org.member.api("capabilities.invoke", { uri, arguments: server.args(text), ...control });
      return { ...outcomeOf(result), text: textOf(result) };
    };
    const listed = async () => (await org.member.api("capabilities.list", { connection: "up" })).capabilities;
    const audit = async () =>
      (await org.admin.api("audit.list", { connection: "up", tool: capability.name })).reverse();
    return { ...org, org, server, uri, apply, invoke, listed, audit };
  }

  test("lists and invokes a capability once it is reviewed, by MCP and by URI", async () => {
    const { org, server, uri, invoke, listed, audit } = await connect({ review: false });
    expect(await listed()).toEqual([]);
    expect(await invoke("early")).toMatchObject({ status: "denied", reason: "not_reviewed" });

    await reviewAll(org, "up");
    const { name } = (await listed()).find((one) => one.uri === uri);
    const agent = await agentOf(org.member, { sdk: "v1" });
    const tool = (await agent.client.listTools()).tools.find((one) => one.name === name);
    expect((await org.member.api("capabilities.get", { uri })).definition).toEqual(tool);
    expect(tool).not.toHaveProperty("binding");

    const completed = (text) => ({ status: "completed", text: expect.stringContaining(text) });
    expect(await agent.call(name, server.args("héllo 世界"))).toMatchObject(completed("héllo 世界"));
    expect(await invoke("again")).toMatchObject(completed("again"));
    expect(await server.received()).toEqual(["héllo 世界", "again"]);
    expect((await audit()).filter((row) => row.status === "completed").map((row) => row.capability)).toEqual([
      uri,
      uri,
    ]);
  });

  test("suspends a capability that has drifted", async () => {
    const { admin, server, uri, invoke, listed, audit } = await connect();
    expect(await admin.api("connections.discover", { connection: "up" })).toMatchObject({ changed: [], removed: [] });
    await server.drift();
    expect((await admin.api("connections.discover", { connection: "up" })).changed).toContain(server.capability.name);
    expect((await listed()).map((one) => one.uri)).not.toContain(uri);
    expect(await invoke("hello")).toMatchObject({ status: "denied", reason: "definition_changed" });
    expect((await audit()).at(-1)).toMatchObject({ status: "denied", reason: "definition_changed" });
    expect(await server.received()).toEqual([]);
  });

  test("sends nothing until an approval, and then once", async () => {
    const { admin, server, invoke } = await connect();
    await admin.api("policy.mode", { mode: "ask-writes" });
    const { status, approvalId } = await invoke("hello", { idempotencyKey: "k" });
    expect(status).toBe("approval_required");
    await admin.api("approvals.decide", { id: approvalId, choice: "once" });
    expect(await server.received()).toEqual([]);
    expect((await invoke("hello", { idempotencyKey: "k", approvalId })).status).toBe("completed");
    expect((await invoke("hello", { idempotencyKey: "k", approvalId })).status).toBe("duplicate");
    expect(await server.received()).toEqual(["hello"]);
  });

  test("gives up at the card's timeout", async () => {
    const { server, apply, invoke, audit } = await connect();
    await apply({ http_timeout: 2 });
    expect(await invoke("hang")).toMatchObject({ status: "uncertain", reason: "timeout" });
    expect((await audit()).at(-1)).toMatchObject({ status: "uncertain", reason: "timeout" });
    expect(await server.received()).toEqual(["hang"]);
  });

  test("makes one attempt when the connection drops", async () => {
    const { server, invoke } = await connect();
    expect(await invoke("drop")).toMatchObject({ status: "uncertain", reason: expect.not.stringMatching(/timeout/) });
    expect(await invoke("drop")).toMatchObject({ status: "duplicate", earlierStatus: "uncertain" });
    expect(await server.received()).toEqual(["drop"]);
  });
}
