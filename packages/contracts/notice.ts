import type { ApprovalState, Choice } from "./api/approvals.ts";

export interface ApprovalNotice {
  id: string;
  state: ApprovalState;
  requester: string;
  clientName: string;
  connection: string;
  tool: string;
  resource: string | null;
  argumentDigest: string;
  askedBy: string;
  grantable: boolean;
  expiresAt: string;
  choice: Choice | null;
  decidedBy: string | null;
}

/** Something that people should hear of. It holds no argument and no result. */
export type Notice = { timestamp: string } & (
  | { type: "approval.requested" | "approval.ended"; data: ApprovalNotice }
  | { type: "tools.drifted"; data: { connection: string; tools: string[] } }
  | {
      type: "write.uncertain";
      data: { execution: string; requester: string; connection: string; tool: string; reason: string };
    }
);
