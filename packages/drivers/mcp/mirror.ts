import { isJsonNumber, isJsonObject, type Json, member, numberText } from "#json/value";

/** An argument that the tool's schema asks, with `x-mcp-header`, to have repeated in a header (SEP-2243). */
interface Mirror {
  path: string[];
  header: Json;
}

function mirrorsIn(schema: Json | undefined, path: string[] = []): Mirror[] {
  const properties = member(schema, "properties");
  if (!isJsonObject(properties)) return [];
  return Object.entries(properties).flatMap(([key, property]) => {
    const header = member(property, "x-mcp-header");
    const nested = mirrorsIn(property, [...path, key]);
    return header === undefined ? nested : [{ path: [...path, key], header }, ...nested];
  });
}

const isToken = (header: Json): header is string => typeof header === "string" && /^[!#$%&'*+.^`|~\w-]+$/.test(header);

/** Why the headers that this tool asks for cannot be sent, or null. */
export function checkMirrors(definition: Json): string | null {
  const headers = mirrorsIn(member(definition, "inputSchema")).map(({ header }) => header);
  if (!headers.every(isToken)) return "An x-mcp-header in its input schema is not a valid header name.";
  const distinct = new Set(headers.map((header) => header.toLowerCase()));
  return distinct.size < headers.length ? "Its input schema names one x-mcp-header twice." : null;
}

/** The `Mcp-Name` and `Mcp-Param-*` headers of one call. */
export function mirroredHeaders(name: string, definition: Json, args: Json): Record<string, string> {
  const headers: Record<string, string> = { "mcp-name": encode(name) };
  for (const { path, header } of mirrorsIn(member(definition, "inputSchema"))) {
    const text = spell(path.reduce<Json | undefined>(member, args));
    if (text !== null && isToken(header)) headers[`mcp-param-${header.toLowerCase()}`] = encode(text);
  }
  return headers;
}

function spell(value: Json | undefined): string | null {
  if (typeof value === "string" || typeof value === "boolean") return String(value);
  if (!isJsonNumber(value)) return null;
  // A server cannot compare a number beyond 2^53 with its header, and refuses a call that has one.
  const number = Number(numberText(value));
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER ? String(number) : null;
}

function encode(text: string): string {
  const plain = /^[ -~]+$/.test(text) && text === text.trim() && !(text.startsWith("=?base64?") && text.endsWith("?="));
  return plain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}
