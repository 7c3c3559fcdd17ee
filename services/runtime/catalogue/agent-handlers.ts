import { checkConnection } from "#access/access";
import { checkSecrets } from "#access/secrets";
import { familyOf } from "#contracts/kinds";
import { explainRefusal, Refused } from "#contracts/reasons";
import type { ConnectionRow, ToolRow } from "#store/rows";
import type { Handlers, MemberContext } from "../context.ts";
import { signInLink } from "../links.ts";
import { listedForm } from "./listed-form.ts";
import { rank } from "./search.ts";
import { isListed } from "./visible.ts";

// Some clients read only the first page, so it is as large as is safe to hold.
const PAGE_TOOLS = 500;
const PAGE_CHARS = 2_000_000;
const TOOLS_PER_READ = 100;

const BAD_CURSOR = new Refused("invalid_request", "The cursor is not one that this list gave out.");

const nameOn = (scope: string | null, tool: ToolRow) => (scope === null ? tool.alias : tool.name);

function canSee({ state, member, caller, now }: MemberContext, scope: string | null, tool: ToolRow): boolean {
  const connection = state.connections.get(tool.connection);
  if (!connection || familyOf(tool.kind) !== "tool" || (scope ?? tool.connection) !== tool.connection) return false;
  return isListed({ workspace: state.workspace, member, connection, tool }, caller, now());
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
  async "agent.tools"(context, { scope, cursor = "after:" }) {
    if (!cursor.startsWith("after:")) return BAD_CURSOR;
    const after = cursor.slice("after:".length);
    const chosen = scope === null ? context.member.listOnly : null;
    const found = context.state.catalogue
      .sorted()
      .values()
      .filter((tool) => tool.alias > after && (chosen?.includes(tool.alias) ?? true) && canSee(context, scope, tool))
      .take(PAGE_TOOLS + 1)
      .toArray();

    const tools: object[] = [];
    let chars = 0;
    while (tools.length < Math.min(found.length, PAGE_TOOLS) && chars < PAGE_CHARS) {
      for (const described of await context.documents.describe(
        found.slice(tools.length, tools.length + TOOLS_PER_READ),
      )) {
        if (chars >= PAGE_CHARS) break;
        tools.push(listedForm(described, nameOn(scope, described.tool)));
        chars += described.chars;
      }
    }
    return tools.length < found.length ? { tools, nextCursor: `after:${found[tools.length - 1]?.alias}` } : { tools };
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
    return { tools: described.map((one) => listedForm(one, nameOn(scope, one.tool))), unavailable };
  },
};
