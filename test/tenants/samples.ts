import { z } from "zod";

const TEXTS = [
  "sample",
  "https://hooks.example.com/in",
  "a@example.test",
  "2026-01-01T00:00:00Z",
  `v1:${"0".repeat(64)}`,
  "C0123456789",
  "xoxb-1234567890-sample",
  "UTC",
  "1",
];

/** The smallest values that may fit a JSON Schema. `known` gives those for fields of a certain name. */
function candidates(schema, known, field = "", root = schema) {
  if (schema.$ref) return [{}];
  if ("const" in schema) return [schema.const];
  if (schema.enum) return schema.enum;
  const options = schema.anyOf ?? schema.oneOf;
  if (options) return options.flatMap((option) => candidates(option, known, field, root));
  const named = known[field] ?? [];
  switch ([schema.type].flat()[0]) {
    case "string":
      return [...named, ...TEXTS].filter(
        (text) =>
          typeof text === "string" &&
          text.length >= (schema.minLength ?? 0) &&
          new RegExp(schema.pattern ?? "").test(text),
      );
    case "integer":
    case "number":
      return [...named, Math.max(1, schema.minimum ?? 1)];
    case "boolean":
      return [false];
    case "array":
      return schema.minItems ? candidates(schema.items, known, field, root).map((item) => [item]) : [[]];
    case "object":
      return [
        Object.fromEntries(
          (schema.required ?? []).map((name) => [name, candidates(schema.properties[name], known, name, root)[0]]),
        ),
      ];
    default:
      return [...named, {}, 1];
  }
}

/** Inputs that an operation accepts: one for each known id that it can take, and each with and without optional names. */
export function samplesOf(input, known) {
  const { properties = {}, required = [] } = z.toJSONSchema(input, { io: "input", unrepresentable: "any" });
  const fitting = (field) =>
    candidates(properties[field], known, field).filter((value) => input.shape[field].safeParse(value).success);
  const least = Object.fromEntries(required.map((field) => [field, fitting(field)[0]]));
  const variants = Object.keys(properties).flatMap((field) =>
    (known[field] ?? []).map((value) => ({ ...least, [field]: value })),
  );
  const widened = Object.keys(properties).map((field) => ({ ...least, [field]: fitting(field)[0] }));
  const valid = (samples) => samples.filter((sample) => input.safeParse(sample).success);
  const found = valid([least, ...variants]);
  return [
    ...new Map((found.length > 0 ? found : valid(widened)).map((sample) => [JSON.stringify(sample), sample])).values(),
  ];
}
