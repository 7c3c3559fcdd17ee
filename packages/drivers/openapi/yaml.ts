import {
  CORE_SCHEMA,
  floatCoreTag,
  intCoreTag,
  load,
  mergeTag,
  type ScalarTagDefinition,
  YAMLException,
} from "js-yaml";
import { compareNumbers } from "#json/decimal";
import { type Json, rawNumber } from "#json/value";
import { Unusable } from "../http/described.ts";
import { MAX_DOCUMENT_LEVELS, MAX_YAML_DOCUMENT_BYTES } from "./limits.ts";

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/;

/** Keeps the digits of a number that would be rounded, such as the maximum of an int64. */
function exact(tag: ScalarTagDefinition<number>): ScalarTagDefinition {
  return {
    ...tag,
    resolve(source, isExplicit, tagName) {
      const value = tag.resolve(source, isExplicit, tagName);
      if (typeof value !== "number" || !JSON_NUMBER.test(source)) return value;
      return compareNumbers(rawNumber(source), value) === 0 ? value : rawNumber(source);
    },
  };
}

const schema = CORE_SCHEMA.withTags(exact(intCoreTag), exact(floatCoreTag), mergeTag);

/** The parser that reads cards keeps every node's place, which a document of megabytes leaves no memory for. */
export function parseYaml(text: string): Json {
  if (Buffer.byteLength(text) > MAX_YAML_DOCUMENT_BYTES) {
    throw new Unusable(`A YAML document may be up to ${MAX_YAML_DOCUMENT_BYTES / 2 ** 20} MiB. Use its JSON form.`);
  }
  try {
    return load(text, { schema, maxDepth: MAX_DOCUMENT_LEVELS }) as Json;
  } catch (error) {
    const line = error instanceof YAMLException && error.mark ? `, at line ${error.mark.line + 1}` : "";
    throw new Unusable(`The document is not valid JSON or YAML${line}.`);
  }
}
