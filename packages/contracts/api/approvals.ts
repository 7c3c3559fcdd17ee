import { z } from "zod";
import { Versions } from "../call.ts";
import { type Operation, Time } from "./operation.ts";

export const ApprovalState = z.enum(["pending", "allowed", "denied", "spent", "expired", "void"]);
export type ApprovalState = z.infer<typeof ApprovalState>;

export const Choice = z.enum(["once", "always", "deny"]);
export type Choice = z.infer<typeof Choice>;

export const ApprovalView = z.object({
  id: z.string(),
  state: ApprovalState,
  requester: z.string(),
  client: z.string(),
  /** The client's own name for itself. */
  clientName: z.string(),
  connection: z.string(),
  tool: z.string(),
  resource: z.string().nullable(),
  argumentDigest: z.string(),
  versions: Versions,
  /** The layer and rule that asked. */
  askedBy: z.string(),
  /** The fields that the review shows to an approver, as JSON text with secrets masked, while it is pending. */
  shown: z.array(z.object({ field: z.string(), value: z.string() })),
  /** Whether "always" is on offer. */
  grantable: z.boolean(),
  createdAt: Time,
  expiresAt: Time,
  choice: Choice.nullable(),
  decidedBy: z.string().nullable(),
  /** Earlier decisions on this requester's calls to this tool, newest first. */
  precedents: z.array(
    z.object({
      id: z.string(),
      choice: Choice,
      decidedBy: z.string(),
      decidedAt: Time,
      sameArguments: z.boolean(),
      sameResource: z.boolean(),
    }),
  ),
});
export type ApprovalView = z.infer<typeof ApprovalView>;

export const GrantView = z.object({
  id: z.string(),
  requester: z.string(),
  approver: z.string(),
  approval: z.string(),
  connection: z.string(),
  tool: z.string(),
  resource: z.string().nullable(),
  createdAt: Time,
  expiresAt: Time,
  uses: z.int(),
  lastUsedAt: Time.nullable(),
});
export type GrantView = z.infer<typeof GrantView>;

const ById = z.strictObject({ id: z.string().max(64) });

export const approvalOperations = {
  "approvals.list": {
    method: "GET",
    path: "/approvals",
    summary: "Pending approvals, oldest first: everyone's for an admin or auditor, and otherwise your own",
    role: "member",
    input: z.strictObject({}),
    output: z.array(ApprovalView),
  },
  "approvals.mine": {
    method: "GET",
    path: "/me/approvals",
    summary: "Your own latest requests, in any state, newest first",
    role: "member",
    input: z.strictObject({}),
    output: z.array(ApprovalView),
  },
  "approvals.get": {
    method: "GET",
    path: "/approvals/{id}",
    summary: "One approval, in any state",
    role: "member",
    input: ById,
    output: ApprovalView,
  },
  "approvals.decide": {
    method: "POST",
    path: "/approvals/{id}/decision",
    summary: "Allow once, always allow, or deny another member's request",
    role: "admin",
    input: ById.extend({ choice: Choice }),
    output: ApprovalView,
  },
  "grants.list": {
    method: "GET",
    path: "/grants",
    summary: "Standing grants in force. The audit has each use, under `grant`",
    role: "admin",
    input: z.strictObject({}),
    output: z.array(GrantView),
  },
  "grants.revoke": {
    method: "DELETE",
    path: "/grants/{id}",
    summary: "End a standing grant",
    role: "admin",
    input: ById,
    output: GrantView,
  },
} as const satisfies Record<string, Operation>;
