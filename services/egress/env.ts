import type { BridgeSocket } from "./bridge-socket.ts";

export interface Env {
  BRIDGES: DurableObjectNamespace<BridgeSocket>;
  BROKER_TO_EGRESS_KEY: string;
  RUNTIME_TO_EGRESS_KEY: string;
  IDENTITY_TO_EGRESS_KEY: string;
  GATEWAY_TO_EGRESS_KEY: string;
  /** "true" lets requests reach this machine. Only the local launcher sets it. */
  ALLOW_LOOPBACK?: string;
}
