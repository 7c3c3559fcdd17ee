import { WorkerEntrypoint } from "cloudflare:workers";
import type { CustodyService } from "#contracts/custody";
import type { WorkspaceRef } from "#contracts/identity";
import { type Refusal, Refused } from "#contracts/reasons";
import { type Context, openRequest } from "../context.ts";
import type { Env } from "../env.ts";
import { encryptSecret } from "./encrypt.ts";
import { offersSignIn } from "./oauth/probe.ts";
import { orRefused } from "./oauth/reach.ts";
import { revokeLeftovers } from "./oauth/revoke.ts";
import { beginSignIn, finishSignIn } from "./oauth/sign-in.ts";
import { rotateKeys } from "./rotate.ts";

/** A class does not survive RPC, so a refusal crosses as its fields. */
async function answer<Value>(work: Promise<Value | Refused>): Promise<Value | { refusal: Refusal }> {
  const value = await orRefused(work);
  return value instanceof Refused ? { refusal: { ...value } } : value;
}

/** The broker's methods for credentials. */
export class Custodian extends WorkerEntrypoint<Env> implements CustodyService {
  async #serve<Request extends { workspace: WorkspaceRef }, Value>(
    operation: keyof CustodyService,
    [envelope, body]: [string, string],
    handle: (context: Context, request: Request) => Promise<Value>,
  ): Promise<Value> {
    return handle(...(await openRequest<Request>(this.env, operation, envelope, body)));
  }

  encryptSecret(...signed: [string, string]): ReturnType<CustodyService["encryptSecret"]> {
    return answer(this.#serve("encryptSecret", signed, encryptSecret));
  }

  offersSignIn(...signed: [string, string]): ReturnType<CustodyService["offersSignIn"]> {
    return this.#serve("offersSignIn", signed, offersSignIn);
  }

  beginSignIn(...signed: [string, string]): ReturnType<CustodyService["beginSignIn"]> {
    return answer(this.#serve("beginSignIn", signed, beginSignIn));
  }

  finishSignIn(...signed: [string, string]): ReturnType<CustodyService["finishSignIn"]> {
    return answer(this.#serve("finishSignIn", signed, finishSignIn));
  }

  revokeLeftovers(...signed: [string, string]): ReturnType<CustodyService["revokeLeftovers"]> {
    return this.#serve("revokeLeftovers", signed, revokeLeftovers);
  }

  rotateKeys(...signed: [string, string]): ReturnType<CustodyService["rotateKeys"]> {
    return this.#serve("rotateKeys", signed, rotateKeys);
  }
}
