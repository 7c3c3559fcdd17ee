import type { DispatchReply } from "#contracts/broker";
import { type Refusal, Refused } from "#contracts/reasons";
import { parseExact } from "#json/parse";
import { isJsonObject, type JsonObject } from "#json/value";
import { logFault } from "#log/fault";
import { findSecretIn } from "#scan/secrets";
import type { Context } from "../context.ts";
import { evaluate } from "../integrations/evaluator.ts";
import type { Intent } from "./admit.ts";

export interface Ending {
  status: "completed" | "not_sent" | "uncertain";
  refusal?: Refusal;
  /** The upstream's own result or error, once it has passed the checks. */
  result?: JsonObject;
  /** The provider explicitly declined to act, so a repeat is not held back. */
  declined?: boolean;
  httpStatus?: number | null;
}

type Reply = Extract<DispatchReply, { sent: true }>["reply"];

const uncertain = (refusal: Refusal): Ending => ({ status: "uncertain", refusal });

/** Holds what came back until it has passed the content checks and fits the reviewed output schema. */
export async function checkReply(context: Context, intent: Intent, reply: Reply): Promise<Ending> {
  try {
    switch (reply.kind) {
      case "input_required":
        return uncertain({ reason: "bad_reply" });
      case "withheld":
        return uncertain({ reason: "credential_in_result" });
      case "session_expired":
        return { ...uncertain({ reason: "session_expired" }), declined: true };
      case "failed":
        return uncertain({
          reason: reply.cause === "too_large" ? "reply_too_large" : reply.cause,
          detail: reply.detail,
        });
      case "error": {
        const result = { content: reply.text ? [{ type: "text", text: reply.text }] : [], isError: true };
        return {
          ...(await checkResult(context, intent, result)),
          declined: reply.refused,
          httpStatus: reply.httpStatus,
        };
      }
      case "result": {
        const result = parseResult(reply.result);
        if (!result) return uncertain({ reason: "bad_reply" });
        return { ...(await checkResult(context, intent, result)), declined: result.isError === true };
      }
    }
  } catch (error) {
    logFault("result check", error);
    return uncertain({ reason: "internal_error" });
  }
}

function parseResult(text: string): JsonObject | null {
  try {
    const result = parseExact(text);
    if (!isJsonObject(result)) return null;
    const content = result.content ?? [];
    const wellFormed =
      Array.isArray(content) && content.every((item) => isJsonObject(item) && typeof item.type === "string");
    return wellFormed ? { ...result, content } : null;
  } catch {
    return null;
  }
}

async function checkResult(
  context: Context,
  { cleared, about, execution }: Intent,
  result: JsonObject,
): Promise<Ending> {
  const format = findSecretIn(result, cleared.review.exempt_format);
  if (format) return uncertain(new Refused("secret_in_result", `It has the format ${format}.`));
  const evaluator = (await context.ledger.read()).integration("evaluator");
  const opinion = await evaluate(context, evaluator, { ...about, execution: execution.id }, { result });
  if (opinion !== "allow")
    return uncertain({ reason: opinion === "unavailable" ? "evaluator_unavailable" : "result_refused" });

  const { output } = cleared.validators;
  const { structuredContent, ...unstructured } = result;
  const missing = { path: "", message: "the result has no structuredContent" };
  const violation = output && (structuredContent === undefined ? missing : output.validate(structuredContent));
  // An error need not fit the schema of success, but some clients would throw on structured content that does not.
  if (result.isError === true)
    return { ...uncertain({ reason: "provider_error" }), result: violation ? unstructured : result };
  if (violation)
    return uncertain(new Refused("invalid_result", `At ${violation.path || "the top level"}: ${violation.message}`));
  return { status: "completed", result };
}
