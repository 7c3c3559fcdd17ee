import { isJsonObject, type Json, type JsonObject } from "#json/value";

type Rename = (uri: string) => string;

function renamed(holder: Json, field: string, rename: Rename): Json {
  return isJsonObject(holder) && typeof holder[field] === "string"
    ? { ...holder, [field]: rename(holder[field]) }
    : holder;
}

/** A result whose links and resources have the URIs that its reader must use. */
export function withPublicLinks(result: JsonObject, rename: Rename): JsonObject {
  const block = (item: Json) =>
    isJsonObject(item) && item.type === "resource_link" ? renamed(item, "uri", rename) : item;
  const message = (item: Json) => (isJsonObject(item) ? { ...item, content: block(item.content ?? null) } : item);
  const { content, messages, contents } = result;
  if (Array.isArray(content)) return { ...result, content: content.map(block) };
  if (Array.isArray(messages)) return { ...result, messages: messages.map(message) };
  return Array.isArray(contents)
    ? { ...result, contents: contents.map((item) => renamed(item, "uri", rename)) }
    : result;
}

/** The same for the page that an MCP Apps tool names, in each of its spellings. */
export function withPublicPage(tool: JsonObject, rename: Rename): JsonObject {
  if (!isJsonObject(tool._meta)) return tool;
  const { ui } = tool._meta;
  const meta = ui ? { ...tool._meta, ui: renamed(ui, "resourceUri", rename) } : tool._meta;
  return { ...tool, _meta: renamed(renamed(meta, "ui/resourceUri", rename), "openai/outputTemplate", rename) };
}
