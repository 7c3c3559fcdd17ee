import { type CallRecords, checkConnection, factsOf, type Source } from "#access/access";
import { toolState } from "#access/tool-state";
import { possibleEffects } from "#policy/decide";
import type { ToolRow } from "#store/rows";
import type { MemberContext } from "../context.ts";
import { layersOf } from "../policy/layers.ts";

export function nameOn(scope: string | null, tool: ToolRow): string {
  return scope === null ? tool.alias : tool.name;
}

/** Whether a capability is listed to this caller at this URL. */
export function isVisible({ state, member, caller, now }: MemberContext, scope: string | null, tool: ToolRow): boolean {
  const connection = state.connections.get(tool.connection);
  if (!connection || (scope ?? tool.connection) !== tool.connection) return false;
  return isListed({ workspace: state.workspace, member, connection, tool }, caller, now());
}

/**
 * Whether some call of this tool could get past policy now. A missing secret hides nothing, because the call is
 * how an agent learns where its user must sign in.
 */
export function isListed(records: Omit<CallRecords, "credentials">, source: Source, now: number): boolean {
  const { workspace, member, connection, tool } = records;
  if (!tool.review || checkConnection(member, connection) || toolState(tool, connection).state !== "active") {
    return false;
  }
  if (tool.review.resource?.allowed?.length === 0) return false;
  const facts = factsOf(member, source, tool, tool.review.access, now);
  const layers = layersOf(workspace.policy, connection.card.policy);
  const effects = possibleEffects(layers, tool.review.resource ? facts : { ...facts, resource: null });
  return effects.has("allow") || effects.has("ask");
}
