import { WorkerEntrypoint } from "cloudflare:workers";
import type { BrokerService, DiscoverRequest, DispatchRequest, SecretRequest } from "#contracts/broker";
import { discover } from "./calls/discover.ts";
import { dispatch } from "./calls/dispatch.ts";
import { openRequest } from "./context.ts";
import { encryptSecret } from "./credentials/encrypt.ts";
import type { Env } from "./env.ts";

export default class Broker extends WorkerEntrypoint<Env> implements BrokerService {
  override fetch(): Response {
    return new Response(null, { status: 404 });
  }

  async dispatch(envelope: string, body: string): ReturnType<BrokerService["dispatch"]> {
    return dispatch(...(await openRequest<DispatchRequest>(this.env, "dispatch", envelope, body)));
  }

  async discover(envelope: string, body: string): ReturnType<BrokerService["discover"]> {
    return discover(...(await openRequest<DiscoverRequest>(this.env, "discover", envelope, body)));
  }

  async encryptSecret(envelope: string, body: string): ReturnType<BrokerService["encryptSecret"]> {
    return encryptSecret(...(await openRequest<SecretRequest>(this.env, "encryptSecret", envelope, body)));
  }
}
