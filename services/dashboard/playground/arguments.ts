import { parseExact } from "#json/parse";
import { isJsonObject, type Json, type JsonObject, member } from "#json/value";
import type { Field } from "../ui/form.tsx";

/** Keeps every digit of a number, as an agent's call would. */
function parse(text: string, what: string): Json {
  try {
    return parseExact(text);
  } catch {
    throw new Error(`${what} must be valid JSON.`);
  }
}

export function parseArguments(text: string): JsonObject {
  const value = parse(text, "The arguments");
  if (!isJsonObject(value)) throw new Error("The arguments must be a JSON object, in braces.");
  return value;
}

export type Texts = Record<string, string>;

export interface SchemaForm {
  fields: Field<Texts>[];
  textsOf(values: JsonObject): Texts;
  argumentsOf(texts: Texts): JsonObject;
}

const LONG_TEXT_CHARS = 1000;

/** Looks through a reference into `$defs`, and through "this or null". */
function resolve(schema: Json | undefined, root: Json | undefined): Json | undefined {
  const branches = member(schema, "anyOf");
  const solid = Array.isArray(branches) ? branches.filter((branch) => member(branch, "type") !== "null") : [];
  const chosen = solid.length === 1 ? solid[0] : schema;
  const reference = member(chosen, "$ref");
  return typeof reference === "string" ? reference.split("/").slice(1).reduce(member, root) : chosen;
}

function typeOf(schema: Json | undefined): Json | undefined {
  const types = [member(schema, "type")].flat().filter((type) => type !== "null");
  return types.length === 1 ? types[0] : undefined;
}

/** One field for each top-level argument. Anything but a text or a choice is typed as JSON, and an empty field is left out. */
export function formOf(schema: Json | undefined): SchemaForm {
  const [properties, required] = [member(schema, "properties"), member(schema, "required")];
  const all = Object.entries(isJsonObject(properties) ? properties : {}).map(([key, outer], at) => {
    const inner = resolve(outer, schema);
    const [type, listed, usual] = [typeOf(inner), member(inner, "enum"), member(outer, "default")];
    const choices = type === "boolean" ? [true, false] : Array.isArray(listed) ? listed : undefined;
    const isText = type === "string" && !choices;
    const say = (value: Json) => (typeof value === "string" ? value : JSON.stringify(value));
    const description = member(outer, "description") ?? member(inner, "description");
    const field: Field<Texts> = {
      // By position, since a key may hold dots or brackets, which the form would read as a path.
      name: `field${at}`,
      label: key,
      optional: !(Array.isArray(required) && required.includes(key)),
      hint: typeof description === "string" ? description : undefined,
      placeholder: usual === undefined ? { array: "[ ]", object: "{ }" }[String(type)] : say(usual),
    };
    if (choices)
      Object.assign(field, {
        type: "select",
        options: [
          ["", field.optional ? "Not set" : "Choose"],
          ...choices.map((choice) => [JSON.stringify(choice), say(choice)]),
        ],
      });
    else if (isText && Number(member(inner, "maxLength")) > LONG_TEXT_CHARS) field.type = "lines";
    else if (!isText && type !== "number" && type !== "integer") Object.assign(field, { type: "code", rows: 3 });
    return { key, field, isText, isNumber: type === "number" || type === "integer" };
  });

  return {
    fields: all.map(({ field }) => field),
    textsOf: (values) =>
      Object.fromEntries(
        all.map(({ key, field, isText }) => {
          const value = member(values, key);
          return [
            field.name,
            value === undefined ? "" : isText && typeof value === "string" ? value : JSON.stringify(value),
          ];
        }),
      ),
    argumentsOf: (texts) =>
      Object.fromEntries(
        all.flatMap(({ key, field, isText, isNumber }) => {
          const text = texts[field.name] ?? "";
          if (isNumber && text !== "" && !/^\s*-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?\s*$/i.test(text))
            throw new Error(`${key} must be a number, such as 1200.5.`);
          return text === "" ? [] : [[key, isText ? text : parse(text, key)]];
        }),
      ),
  };
}
