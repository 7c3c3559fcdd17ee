import type { ToolState } from "#contracts/api/tools";
import { familyOf } from "#contracts/kinds";
import type { ConnectionRow, ToolRow } from "#store/rows";

/** The signed schemas that stand in for the definition's own, if they were signed for this very definition. */
export function signedSchemas(tool: ToolRow): string | null {
  return tool.validator?.digest === tool.digest ? tool.validator.document : null;
}

/** Whether the connection offered this tool, at its present address, when it was last discovered. */
export function isOffered(tool: ToolRow, connection: ConnectionRow): boolean {
  return tool.offered && tool.url === connection.url && isChosen(tool, connection);
}

/** A card's `config.tools` limits what is offered as a tool, and nothing else. */
export function isChosen({ kind = "tool", name }: { kind?: string; name: string }, { card }: ConnectionRow): boolean {
  return familyOf(kind) !== "tool" || (card.config.tools?.includes(name) ?? true);
}

/** Derived, never stored, so that it cannot disagree with the digests. */
export function toolState(tool: ToolRow, connection: ConnectionRow): { state: ToolState; why: string | null } {
  const { review } = tool;
  if (!isOffered(tool, connection)) return { state: "suspended", why: "The connection no longer offers it." };
  if (review && review.digest !== tool.digest) return { state: "suspended", why: "Its definition has changed." };
  if (review && review.url !== connection.url) return { state: "suspended", why: "The connection's URL has changed." };
  if (tool.unsupported !== null && !signedSchemas(tool)) return { state: "unsupported", why: tool.unsupported };
  return { state: review ? "active" : "unreviewed", why: null };
}
