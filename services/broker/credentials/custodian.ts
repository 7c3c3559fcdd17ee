import { WorkerEntrypoint } from "cloudflare:workers";
import type { CustodyService, SecretRequest } from "#contracts/custody";
import { openRequest } from "../context.ts";
import type { Env } from "../env.ts";
import { encryptSecret } from "./encrypt.ts";

/** The broker's methods for credentials. */
export class Custodian extends WorkerEntrypoint<Env> implements CustodyService {
  async encryptSecret(envelope: string, body: string): ReturnType<CustodyService["encryptSecret"]> {
    return encryptSecret(...(await openRequest<SecretRequest>(this.env, "encryptSecret", envelope, body)));
  }
}
