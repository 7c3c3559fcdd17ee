import { checkConnection } from "#access/access";
import { checkSecrets } from "#access/secrets";
import { familyOf } from "#contracts/kinds";
import { explainRefusal, Refused } from "#contracts/reasons";
import type { ConnectionRow, ToolRow } from "#store/rows";
import type { Handlers, MemberContext } from "../context.ts";
import { signInLink } from "../links.ts";
import type { Described } from "./documents.ts";
import { withPublicPage } from "./links.ts";
import { listedForm } from "./listed-form.ts";
import { BAD_CURSOR, pageOf } from "./page.ts";
import { rank } from "./search.ts";
import { publicUri } from "./uris.ts";
import { isVisible, nameOn } from "./visible.ts";

const canSee = (context: MemberContext, scope: string | null, tool: ToolRow) =>
  familyOf(tool.kind) === "tool" && isVisible(context, scope, tool);

/** A tool as it is listed, with its page at an address that this URL can read. */
function listedTool({ state, member }: MemberContext, scope: string | null, described: Described): object {
  const listed = listedForm(described, nameOn(scope, described.tool));
  return scope === null
    ? withPublicPage(listed, (uri) => publicUri(state, member, described.tool.connection, uri))
    : listed;
}

function needsOf(context: MemberContext, connection: ConnectionRow, tools: number): string[] {
  const { state, member } = context;
  const stored = state.credentials(connection.name, member.user);
  const refusal = checkConnection(member, connection) ?? checkSecrets(connection, member.user, stored);
  if (refusal?.reason === "sign_in_needed") return [`Sign in at the provider: ${signInLink(context, connection.name)}`];
  if (refusal) return [explainRefusal(refusal)];
  return tools > 0 ? [] : ["An admin must review its tools, or allow you to use them."];
}

export const agentHandlers: Handlers<`agent.${"tools" | "connections" | "search" | "describe"}`> = {
  async "agent.tools"(context, { scope, cursor }) {
    const chosen = scope === null ? context.member.listOnly : null;
    const wanted = (tool: ToolRow) => (chosen?.includes(tool.alias) ?? true) && canSee(context, scope, tool);
    const page = await pageOf(context, cursor, wanted, (described) => listedTool(context, scope, described));
    if (page instanceof Refused) return page;
    const { items, ...more } = page;
    return { tools: items, ...more };
  },

  "agent.connections"(context, { scope }) {
    const { state, member } = context;
    const connections = [...state.connections.values()]
      .filter(({ name }) => (scope ?? name) === name)
      .filter((connection) => checkConnection(member, connection)?.reason !== "not_in_team")
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .map((connection) => {
        const { display_name, description } = connection.card.config;
        const tools = state.catalogue.of(connection.name).filter((tool) => canSee(context, scope, tool)).length;
        const needs = needsOf(context, connection, tools);
        return { name: connection.name, displayName: display_name || connection.name, description, tools, needs };
      });
    return { connections };
  },

  "agent.search"(context, { scope, connection, query, cursor = "0", limit }) {
    if (!/^\d{1,6}$/.test(cursor)) return BAD_CURSOR;
    const { catalogue } = context.state;
    const found = (query?.trim() ? rank(catalogue, query) : catalogue.sorted())
      .values()
      .filter((tool) => (connection ?? tool.connection) === tool.connection && canSee(context, scope, tool))
      .drop(Number(cursor))
      .take(limit + 1)
      .toArray();
    const tools = found.slice(0, limit).map((tool) => ({
      name: nameOn(scope, tool),
      connection: tool.connection,
      access: tool.review?.access,
      description: tool.summary,
    }));
    return found.length > limit ? { tools, nextCursor: String(Number(cursor) + limit) } : { tools };
  },

  async "agent.describe"(context, { scope, names }) {
    const found = names.flatMap((name) => context.state.catalogue.find(scope, name) ?? []);
    const visible = found.filter((tool) => canSee(context, scope, tool));
    const unavailable = names
      .filter((name) => !visible.some((tool) => nameOn(scope, tool) === name))
      .map((name) => ({ name, reason: "No tool of that name is open to you. Use postern_list_tools." }));
    const described = await context.documents.describe(visible);
    return { tools: described.map((one) => listedTool(context, scope, one)), unavailable };
  },
};
