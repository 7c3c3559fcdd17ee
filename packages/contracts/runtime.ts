import type { AgentMessages, Listener } from "./agent.ts";
import type { AuditMessages } from "./api/audit.ts";
import type { BridgeMessages } from "./api/bridges.ts";
import type { CapabilityMessages } from "./api/capabilities.ts";
import type { CredentialMessages } from "./api/credentials.ts";
import type { OperatingMessages } from "./api/operating.ts";
import type { Input, OperationName, Output } from "./api/operations.ts";
import type { PeopleMessages } from "./api/people.ts";
import type { TenantMessages } from "./api/tenants.ts";
import type { Caller } from "./identity.ts";
import type { Refusal } from "./reasons.ts";

/**
 * Operations that are not routes of the admin API, or that differ from theirs: `[input, output]`. A route that
 * the gateway serves without passing it on under its own name is `never`.
 */
type Messages = AgentMessages &
  AuditMessages &
  BridgeMessages &
  CapabilityMessages &
  CredentialMessages &
  OperatingMessages &
  PeopleMessages &
  TenantMessages;

type Signatures = { [Name in keyof Messages as [Messages[Name]] extends [never] ? never : Name]: Messages[Name] } & {
  [Name in Exclude<OperationName, keyof Messages>]: [Input<Name>, Output<Name>];
};

export type RuntimeOperation = keyof Signatures;
export type RuntimeInput<Name extends RuntimeOperation> = Signatures[Name][0];
export type RuntimeOutput<Name extends RuntimeOperation> = Signatures[Name][1];

export interface RuntimeRequest {
  caller: Caller;
  input: unknown;
}

/** The workspace object. `body` is a `RuntimeRequest` as JSON text, and so is the answer's `json`. */
export interface RuntimeService {
  handle(
    envelope: string,
    operation: RuntimeOperation,
    body: string,
    listener?: Listener,
  ): Promise<{ json: string } | { refusal: Refusal }>;
}
