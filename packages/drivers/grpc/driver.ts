import { z } from "zod";
import { parseExact } from "#json/parse";
import { isJsonObject } from "#json/value";
import type { Driver, DriverContext, DriverReply, Invocation, Listing } from "../driver.ts";
import { failed, failureOf } from "../failure.ts";
import { describeStatus, httpError, withUpstreamText } from "../http/status.ts";
import { Methods, STATUS_HEADER } from "./wire.ts";

/** Statuses that say that the method did nothing. */
const DECLINING = z.enum([
  "INVALID_ARGUMENT",
  "NOT_FOUND",
  "ALREADY_EXISTS",
  "PERMISSION_DENIED",
  "FAILED_PRECONDITION",
  "OUT_OF_RANGE",
  "UNIMPLEMENTED",
  "UNAUTHENTICATED",
]);

async function list({ endpoint, fetch, signal }: DriverContext): Promise<Listing> {
  const none = (problem: string) => ({ capabilities: [], skipped: [], problem });
  try {
    const response = await fetch({ url: endpoint.url ?? "", method: "GET", headers: {}, body: null });
    const text = await response.text();
    if (!response.ok) return none(describeStatus(response.status));
    const { methods, skipped } = Methods.parse(JSON.parse(text));
    const capabilities = methods.map((one) => ({ kind: "tool", name: one.name, definition: JSON.stringify(one) }));
    return { capabilities, skipped, problem: null };
  } catch (error) {
    return none(failureOf(error, signal).detail);
  }
}

async function invoke({ endpoint, fetch, signal }: DriverContext, invocation: Invocation): Promise<DriverReply> {
  try {
    const url = new URL(JSON.parse(invocation.definition).binding.path, endpoint.url ?? "").href;
    const response = await fetch({ url, method: "POST", headers: {}, body: invocation.arguments });
    const status = response.headers.get(STATUS_HEADER);
    if (status === null) return await httpError(response);
    const text = await response.text();
    if (status === "DEADLINE_EXCEEDED") return failed("timeout", "The method passed its deadline.");
    if (status !== "OK") {
      const said = withUpstreamText(`The method ended with ${status}.`, text);
      const httpStatus = response.ok ? null : response.status;
      return { kind: "error", text: said, refused: DECLINING.safeParse(status).success, httpStatus };
    }
    const reply = parseExact(text);
    const structuredContent = isJsonObject(reply) ? reply : undefined;
    return { kind: "result", result: JSON.stringify({ content: [{ type: "text", text }], structuredContent }) };
  } catch (error) {
    return failureOf(error, signal);
  }
}

/** Unary gRPC methods. Workers cannot speak gRPC, so the bridge does, and this speaks JSON to the bridge. */
export const grpcDriver: Driver = {
  protocol: "grpc",

  locate({ transport, url, bridge }) {
    const address = transport === "streamable_http" ? URL.parse(url ?? "") : null;
    if (!address || address.href !== `${address.origin}/`) {
      return {
        field: "endpoint.url",
        problem: "must be https://HOST:PORT, or http://HOST:PORT without TLS, and no path",
      };
    }
    return bridge
      ? { url: address.href }
      : { field: "endpoint.bridge", problem: "is required, since only a bridge speaks gRPC" };
  },

  isInvocation: ({ method }) => method !== "GET",
  list,
  invoke,
};
