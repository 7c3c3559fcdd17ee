import { z } from "zod";
import { MAX_SECRET_CHARS } from "../limits.ts";
import { DiscoveryReport } from "./connections.ts";
import { Done, type Operation } from "./operation.ts";

const Ref = z.string().min(1).max(256);

export const credentialOperations = {
  "secrets.set": {
    method: "PUT",
    path: "/secrets",
    summary: "Store one field of a credential: the workspace's as an admin, or your own where its scope is user",
    role: "member",
    input: z.strictObject({
      ref: Ref,
      field: z.string().min(1).max(64),
      value: z.string().min(1).max(MAX_SECRET_CHARS),
    }),
    output: z.object({ connection: z.string(), version: z.int(), discovery: DiscoveryReport.nullable() }),
  },
  "secrets.revoke": {
    method: "DELETE",
    path: "/secrets",
    summary: "Erase a credential: the workspace's as an admin, or your own where its scope is user",
    role: "member",
    input: z.strictObject({ ref: Ref }),
    output: Done,
  },
} as const satisfies Record<string, Operation>;

export interface CredentialMessages {
  "secrets.set": [
    { ref: string; field: string; sealed: string },
    { connection: string; version: number; discovery: DiscoveryReport | null },
  ];
}
