import { MAX_DEFINITION_BYTES, MAX_NESTING_LEVELS, MAX_TOOL_NAME_CHARS } from "#contracts/limits";
import { canonicalJson } from "#json/canonical";
import { parseExact } from "#json/parse";
import { isJsonObject, type Json, type JsonObject, member } from "#json/value";
import type { Listing } from "../driver.ts";
import { checkMirrors } from "./mirror.ts";

const NAMED_BY: Record<string, string> = { resource: "uri", template: "uriTemplate" };

/** Sorts what a server offered into what can be reviewed and what cannot. */
export function sortOffered(kind: string, offered: Json[], modern: boolean): Omit<Listing, "problem"> {
  const skipped: Listing["skipped"] = [];
  const byName = new Map<string, Json[]>();
  for (const [index, tool] of offered.entries()) {
    const name = member(tool, NAMED_BY[kind] ?? "name");
    if (isName(name)) byName.set(name, [...(byName.get(name) ?? []), tool]);
    else {
      const reason = `Its name is missing, has control characters or is over ${MAX_TOOL_NAME_CHARS} characters.`;
      skipped.push({ name: `(${kind} ${index + 1})`, reason });
    }
  }

  const capabilities: Listing["capabilities"] = [];
  for (const [name, [tool = null, ...copies]] of byName) {
    const definition = JSON.stringify(declared(tool));
    const reason =
      checkSize(definition) ?? checkShape(tool) ?? checkCopies(tool, copies) ?? (modern ? checkMirrors(tool) : null);
    if (reason) {
      skipped.push({ name, reason });
      continue;
    }
    capabilities.push({ kind, name, definition });
    if (copies.length > 0) skipped.push({ name, reason: "It is listed more than once. One copy is kept." });
  }
  return { capabilities, skipped };
}

/** `binding` is a driver's to set. Of `_meta`, which servers fill with ids and times, only what MCP Apps need is kept. */
function declared(tool: Json): JsonObject {
  const { binding: _, _meta, ...rest } = isJsonObject(tool) ? tool : {};
  const forApps = Object.entries(isJsonObject(_meta) ? _meta : {}).filter(([key]) => /^(ui$|ui\/|openai\/)/.test(key));
  return forApps.length > 0 ? { ...rest, _meta: Object.fromEntries(forApps) } : rest;
}

function isName(name: Json | undefined): name is string {
  return typeof name === "string" && name.length <= MAX_TOOL_NAME_CHARS && /^[^\p{Cc}\p{Cs}]+$/u.test(name);
}

function checkSize(definition: string): string | null {
  if (Buffer.byteLength(definition) > MAX_DEFINITION_BYTES) {
    return `Its definition is larger than ${MAX_DEFINITION_BYTES / 1024} KiB.`;
  }
  try {
    parseExact(definition);
    return null;
  } catch {
    return `Its definition is nested more than ${MAX_NESTING_LEVELS} levels deep.`;
  }
}

/** Servers in languages with nullable fields write an absent one as null. */
function checkShape(tool: Json): string | null {
  if (!isJsonObject(member(tool, "inputSchema"))) return "Its inputSchema is missing or is not an object.";
  const notText = ["title", "description"].find((field) => typeof (member(tool, field) ?? "") !== "string");
  if (notText) return `Its ${notText} is not text.`;
  const notObject = ["outputSchema", "annotations"].find((field) => !isJsonObject(member(tool, field) ?? {}));
  return notObject ? `Its ${notObject} is not an object.` : null;
}

/** A call names only the tool, so the review of one definition would let the other run. */
function checkCopies(tool: Json, copies: Json[]): string | null {
  if (copies.length === 0) return null;
  const first = canonicalJson(tool);
  return copies.every((copy) => canonicalJson(copy) === first) ? null : "It is listed with different definitions.";
}
