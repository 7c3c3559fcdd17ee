import { z } from "zod";
import type { Account } from "../identity.ts";
import { Mode, TeamName } from "../policy.ts";
import { Done, Nothing, type Operation, Time } from "./operation.ts";

export const Role = z.enum(["admin", "member", "auditor"]);
export type Role = z.infer<typeof Role>;

export const MemberView = z.object({
  id: z.string(),
  email: z.string(),
  name: z.string(),
  role: Role,
  teams: z.array(z.string()),
  active: z.boolean(),
});
export type MemberView = z.infer<typeof MemberView>;

const Me = MemberView.extend({
  workspace: z.object({ id: z.string(), organisation: z.string(), environment: z.string() }),
  mcpUrl: z.string(),
  listOnly: z.array(z.string()).nullable(),
});

const Team = z.object({ name: z.string(), mode: Mode, members: z.array(z.string()) });
const DAY_SECONDS = 24 * 60 * 60;

export const peopleOperations = {
  "me.get": { method: "GET", path: "/me", summary: "Who is calling", role: "member", input: Nothing, output: Me },
  "me.listOnly": {
    method: "PUT",
    path: "/me/listing",
    summary: "List only the meta-tools and these tools on your personal URL, or everything with null",
    role: "member",
    input: z.strictObject({ tools: z.array(z.string().max(256)).max(100).nullable() }),
    output: Me,
  },
  "tokens.create": {
    method: "POST",
    path: "/tokens",
    summary: "Make an expiring token for your personal URL, or for one of your connection URLs",
    role: "member",
    input: z.strictObject({
      connection: z.string().optional(),
      lifetimeSeconds: z
        .int()
        .min(1)
        .max(365 * DAY_SECONDS)
        .default(30 * DAY_SECONDS),
    }),
    output: z.object({ id: z.string(), token: z.string(), url: z.string(), expiresAt: Time }),
  },
  "tokens.revoke": {
    method: "DELETE",
    path: "/tokens/{id}",
    summary: "End one of your tokens or OAuth grants",
    role: "member",
    input: z.strictObject({ id: z.string().max(256) }),
    output: Done,
  },
  "members.list": {
    method: "GET",
    path: "/members",
    summary: "List members",
    role: "admin",
    input: Nothing,
    output: z.array(MemberView),
  },
  "members.update": {
    method: "PATCH",
    path: "/members/{email}",
    summary: "Change a member's role or teams",
    role: "admin",
    input: z.strictObject({ email: z.string(), role: Role.optional(), teams: z.array(TeamName).max(100).optional() }),
    output: MemberView,
  },
  "members.revoke": {
    method: "DELETE",
    path: "/members/{email}",
    summary: "End a membership, with its tokens, approvals and grants",
    role: "admin",
    input: z.strictObject({ email: z.string() }),
    output: MemberView,
  },
  "teams.list": {
    method: "GET",
    path: "/teams",
    summary: "List teams",
    role: "admin",
    input: Nothing,
    output: z.array(Team),
  },
  "teams.put": {
    method: "PUT",
    path: "/teams/{name}",
    summary: "Create a team, or set its mode",
    role: "admin",
    input: z.strictObject({ name: TeamName, mode: Mode.optional() }),
    output: Team,
  },
  "teams.delete": {
    method: "DELETE",
    path: "/teams/{name}",
    summary: "Delete a team that has no members",
    role: "admin",
    input: z.strictObject({ name: z.string() }),
    output: Done,
  },
} as const satisfies Record<string, Operation>;

export interface PeopleMessages {
  "workspace.create": [{ members: (Account & { role: Role })[] }, null];
  /** Identity makes and ends tokens. These record that, and decide whether it is allowed. */
  "tokens.create": [{ id: string; connection: string | null; expiresAt: string }, null];
}
