import {
  type CallToolResult,
  type JSONRPCRequest,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/server";
import type { CallReply } from "#contracts/agent";
import { type CallRequest, Control, OUTCOME_KEY } from "#contracts/call";
import { Refused } from "#contracts/reasons";
import { parseExact } from "#json/parse";
import { isJsonObject, type Json, type JsonObject, member } from "#json/value";
import { ownResult } from "../call.ts";
import { parseInput } from "../problem.ts";
import { ANSWER_LEVELS, askRuntime } from "../runtime.ts";
import type { Exchange } from "./exchange.ts";
import { META_INPUTS, type MetaTool, metaToolOf } from "./meta-tools.ts";

const TOOLS_PER_SEARCH = 25;

interface Answer {
  result: CallToolResult;
  outputSchema: CallReply["outputSchema"];
}

const own = (result: object): Answer => ({ result: result as CallToolResult, outputSchema: null });
const denied = (refusal: Refused) => own(ownResult("denied", refusal, "Nothing was sent for this request."));

/** One `tools/call`: a question about the catalogue, or a call, whether direct or through the meta-tool. */
export async function callTool(
  exchange: Exchange,
  { id, params }: JSONRPCRequest,
  asFault: (error: unknown) => Refused,
): Promise<Answer> {
  const request = JSON.stringify(id);
  const [name, args] = [params?.name, exchange.argumentsById.get(request)];
  if (typeof name !== "string" || !isJsonObject(args)) {
    throw new ProtocolError(
      ProtocolErrorCode.InvalidParams,
      "tools/call needs a string as name and an object as arguments",
    );
  }

  const metaTool = metaToolOf(name);
  if (metaTool && metaTool !== "call_tool") {
    const found = await lookUp(exchange, metaTool, args).catch(asFault);
    if (found instanceof Refused) return denied(found);
    const content = [{ type: "text", text: JSON.stringify(found) }];
    return own({ content, structuredContent: found, _meta: { [OUTCOME_KEY]: { status: "completed" } } });
  }

  const meta = params?._meta as Json | undefined;
  const control = parseInput(Control, member(meta, "postern/control") ?? member(meta, "io.durin/control") ?? {});
  if (control instanceof Refused) return denied(new Refused(control.reason, `In postern/control, ${control.detail}`));
  const call = metaTool ? unwrap(args, control) : { name, arguments: args, ...control };
  if (call instanceof Refused) return denied(call);
  const { result, outputSchema } = await exchange.calls.send(call, {
    request,
    traceparent: member(meta, "traceparent"),
  });
  return { result: parseExact(result, ANSWER_LEVELS) as CallToolResult, outputSchema: metaTool ? null : outputSchema };
}

function unwrap(args: JsonObject, control: Control): CallRequest | Refused {
  const input = parseInput(META_INPUTS.call_tool, args);
  if (input instanceof Refused) return input;
  const { name, idempotencyKey = control.idempotencyKey, approvalId = control.approvalId } = input;
  return { name, arguments: input.arguments ?? {}, idempotencyKey, approvalId };
}

async function lookUp(
  { env, caller, scope }: Exchange,
  tool: Exclude<MetaTool, "call_tool">,
  args: JsonObject,
): Promise<object> {
  if (tool === "list_connections") return askRuntime(env, caller, "agent.connections", { scope });
  if (tool === "describe_tools") {
    const input = parseInput(META_INPUTS[tool], args);
    return input instanceof Refused ? input : askRuntime(env, caller, "agent.describe", { ...input, scope });
  }
  const input = parseInput(META_INPUTS[tool], args);
  if (input instanceof Refused) return input;
  const search = { ...input, connection: input.connection || undefined, cursor: input.cursor || undefined };
  return askRuntime(env, caller, "agent.search", { ...search, limit: input.limit ?? TOOLS_PER_SEARCH, scope });
}
