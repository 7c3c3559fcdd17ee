import { MAX_RESOURCE_CHARS } from "#contracts/limits";
import type { ResourceReview } from "#contracts/review";
import { isJsonNumber, type Json, numberText } from "#json/value";
import { valueAt } from "./path.ts";

// Upstreams differ in what they decode and which slash they honour, so every spelling of `..` counts.
const PARENT_SEGMENT = /(^|[/\\]|%2f|%5c)(\.|%2e){2}($|[/\\?#]|%2f|%5c)/i;

function partOf(value: Json | undefined): string | null {
  // 7.0 and 7e0 may reach the same record as 7, and would slip past a rule that names 7.
  if (isJsonNumber(value)) return /^(0|-?[1-9]\d*)$/.test(numberText(value)) ? numberText(value) : null;
  if (typeof value !== "string" || value === "" || value.length > MAX_RESOURCE_CHARS) return null;
  return PARENT_SEGMENT.test(value) ? null : value;
}

/** Null when a field is missing, is neither text nor a whole number, or has a `..` segment. */
export function resourceOf({ fields }: Pick<ResourceReview, "fields">, args: Json): string | null {
  const parts = fields.map((field) => partOf(valueAt(args, field)));
  if (!parts.every((part) => part !== null)) return null;
  const escaped = parts.length > 1 ? parts.map((part) => part.replaceAll("%", "%25").replaceAll("/", "%2F")) : parts;
  const resource = escaped.join("/");
  return resource.length > MAX_RESOURCE_CHARS ? null : resource;
}

export function resourceMatches(pattern: string, resource: string): boolean {
  return pattern.endsWith("/*") ? resource.startsWith(pattern.slice(0, -1)) : pattern === resource;
}

/** A call with no readable resource is refused even where any is allowed, or it would escape the rules on resources. */
export function resourceAllowed({ allowed }: Pick<ResourceReview, "allowed">, resource: string | null): boolean {
  return resource !== null && (allowed?.some((pattern) => resourceMatches(pattern, resource)) ?? true);
}

/** The `resource` values of workspace rules that cover it, as it is spelt and as a file system would read it. */
export function patternsCovering(resource: string): Set<string> {
  const plain = resource
    .replace(/%2f|\\/gi, "/")
    .replace(/(?<=^|\/)\.(\/+|$)/g, "")
    .replace(/\/+/g, "/");
  const patterns = new Set([resource, plain, plain.replace(/\/$/, "")]);
  for (const spelling of new Set([resource, plain])) {
    for (const { index } of spelling.matchAll(/\//g)) patterns.add(`${spelling.slice(0, index)}/*`);
  }
  return patterns;
}
