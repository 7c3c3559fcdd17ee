import { isOffered, toolState } from "#access/tool-state";
import type { ToolView } from "#contracts/api/tools";
import { capabilityUri } from "#contracts/capability";
import { isJsonObject, type Json, member } from "#json/value";
import type { ConnectionRow, ToolRow } from "#store/rows";

const PROPOSED_FIELDS = 8;
const SENSITIVE_NAME = /secret|passw|token|credential|api_?key|private/i;

export function toolView(tool: ToolRow, connection: ConnectionRow): ToolView {
  const { kind, name, alias, hint, digest, summary } = tool;
  const capability = capabilityUri(connection.card.protocol, tool);
  return {
    kind,
    name,
    alias,
    capability,
    ...toolState(tool, connection),
    offered: isOffered(tool, connection),
    access: tool.review?.access ?? null,
    hint,
    digest,
    summary,
  };
}

/** The required fields first, then the rest, leaving out any whose name suggests a secret. */
export function proposeShown(inputSchema: Json | undefined): string[] {
  const [properties, required] = [member(inputSchema, "properties"), member(inputSchema, "required")];
  const isRequired = (name: string) => Number(Array.isArray(required) && required.includes(name));
  return Object.keys(isJsonObject(properties) ? properties : {})
    .filter((name) => !SENSITIVE_NAME.test(name))
    .sort((a, b) => isRequired(b) - isRequired(a))
    .slice(0, PROPOSED_FIELDS);
}
