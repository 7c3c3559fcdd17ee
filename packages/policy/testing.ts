import { CardPolicy, WorkspacePolicy } from "#contracts/policy";
import { compileCardPolicy, compileWorkspacePolicy, type Facts, type Layers } from "./decide.ts";

/** A member's write at noon UTC on a Wednesday. */
export const CALL: Facts = {
  user: { id: "u1", email: "member@example.test" },
  role: "member",
  teams: ["support"],
  session: "s1",
  app: "a1",
  channel: "mcp",
  connection: "billing",
  target: { kind: "tool", name: "refund" },
  access: "write",
  now: Date.parse("2026-06-10T12:00:00Z"),
  resource: null,
  arguments: {},
};

export function layersOf(card: unknown, workspace: unknown = {}): Layers {
  return {
    workspace: compileWorkspacePolicy(WorkspacePolicy.parse(workspace)),
    card: compileCardPolicy(CardPolicy.parse(card)),
  };
}
