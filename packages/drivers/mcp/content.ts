import { isJsonObject, type Json, type JsonObject, member } from "#json/value";

// Resources, templates and prompts get an input schema, so that they are reviewed and checked as tools are.

function pick(from: Json, fields: string[]): JsonObject {
  return Object.fromEntries(
    fields.flatMap((field) => {
      const value = member(from, field);
      return typeof value === "string" ? [[field, value]] : [];
    }),
  );
}

function schemaOf(properties: JsonObject, required: Json[]): JsonObject {
  return { type: "object", properties, required, additionalProperties: false };
}

/** A size or a time of last change would suspend a resource whenever its content changed, so neither is kept. */
export function resourceForm(offered: Json): JsonObject {
  const fields = pick(offered, ["uri", "name", "title", "description", "mimeType"]);
  return {
    name: fields.uri ?? null,
    ...fields,
    _meta: member(offered, "_meta") ?? null,
    inputSchema: schemaOf({}, []),
  };
}

export function templateForm(offered: Json): JsonObject {
  const fields = pick(offered, ["uriTemplate", "name", "title", "description", "mimeType"]);
  const inputSchema = schemaOf({ uri: { type: "string" } }, ["uri"]);
  return { name: fields.uriTemplate ?? null, ...fields, _meta: member(offered, "_meta") ?? null, inputSchema };
}

export function promptForm(offered: Json): JsonObject {
  const declared = member(offered, "arguments");
  const list = (Array.isArray(declared) ? declared : [])
    .filter(isJsonObject)
    .filter(({ name }) => typeof name === "string")
    .map((one): JsonObject => {
      const { required } = one;
      return { ...pick(one, ["name", "title", "description"]), ...(typeof required === "boolean" ? { required } : {}) };
    });
  const properties = Object.fromEntries(list.map(({ name }) => [String(name), { type: "string" }]));
  const required = new Set(list.filter((one) => one.required).map(({ name }) => String(name)));
  const inputSchema = schemaOf(properties, [...required]);
  return { ...pick(offered, ["name", "title", "description"]), arguments: list, inputSchema };
}

/** MCP Apps lets a server leave a tool's page out of its list of resources. */
export function pagesOf(tools: Json[], resources: Json[]): Json[] {
  const listed = new Set(resources.map((resource) => member(resource, "uri")));
  const named = tools.map((tool) => {
    const meta = member(tool, "_meta");
    return member(member(meta, "ui"), "resourceUri") ?? member(meta, "ui/resourceUri");
  });
  return [...new Set(named)].flatMap((uri) => (typeof uri === "string" && !listed.has(uri) ? [{ uri }] : []));
}
