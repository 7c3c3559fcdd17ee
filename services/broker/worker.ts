import type { BrokerService, DiscoverRequest, DispatchRequest, Line } from "#contracts/broker";
import { discover } from "./calls/discover.ts";
import { dispatch } from "./calls/dispatch.ts";
import { watch } from "./calls/watch.ts";
import { openRequest } from "./context.ts";
import { Custodian } from "./credentials/custodian.ts";

export * from "./carriers/objects.ts";

export default class Broker extends Custodian implements BrokerService {
  override fetch(): Response {
    return new Response(null, { status: 404 });
  }

  async dispatch(envelope: string, body: string, line?: Line): ReturnType<BrokerService["dispatch"]> {
    return dispatch(...(await openRequest<DispatchRequest>(this.env, "dispatch", envelope, body)), line);
  }

  async watch(envelope: string, body: string, changed: () => Promise<void>): Promise<void> {
    return watch(...(await openRequest<DiscoverRequest>(this.env, "watch", envelope, body)), changed);
  }

  async discover(envelope: string, body: string): ReturnType<BrokerService["discover"]> {
    return discover(...(await openRequest<DiscoverRequest>(this.env, "discover", envelope, body)));
  }
}
