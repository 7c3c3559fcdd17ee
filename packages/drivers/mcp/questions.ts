import { isJsonObject, type Json, type JsonObject, member } from "#json/value";
import { QUESTION_KINDS, type Question, type QuestionKind, type Wants } from "../live.ts";

export const QUESTION_METHODS: Record<QuestionKind, string> = {
  elicitation: "elicitation/create",
  sampling: "sampling/createMessage",
  roots: "roots/list",
};

/** A server's request as a question, or null if it is none. */
export function questionOf(request: Json): Question | null {
  const kind = QUESTION_KINDS.find((known) => QUESTION_METHODS[known] === member(request, "method"));
  const params = member(request, "params") ?? {};
  return kind && isJsonObject(params) ? { kind, params: JSON.stringify(params) } : null;
}

/** The part of a client's capabilities that says what it can be asked. Its own values go no further. */
export function answerable(capabilities: Json | undefined): Wants["questions"] {
  const features = { elicitation: ["form", "url"], sampling: ["tools", "context"], roots: [] };
  const declared = QUESTION_KINDS.filter((kind) => isJsonObject(member(capabilities, kind)));
  return Object.fromEntries(
    declared.map((kind) => {
      const has = features[kind].filter((feature) => member(member(capabilities, kind), feature));
      return [kind, Object.fromEntries(has.map((feature): [string, JsonObject] => [feature, {}]))];
    }),
  );
}
