import { outcomeOf, textOf } from "../support/agent.ts";
import type { Organisation, TestMesh } from "../support/mesh.ts";
import { applyCard, reviewAll } from "../support/world.ts";

export const TOKEN = "sEcReT-0f-the-api-4711";

/** One organisation for a whole file, in which each test has connections of its own. */
export function useConnections(mesh: () => TestMesh) {
  let organisation: Promise<Organisation>;
  let count = 0;

  /** Applies a card, stores its token if it is to have one, and reviews whatever was found. */
  return async function connect(protocol: string, endpoint, { token = false, ...card } = {}) {
    organisation ??= mesh().organisation();
    const org = await organisation;
    const connection = `c${++count}`;
    const bearer = { source: "credential", credential: "static", field: "token", format: "Bearer {value}" };
    const headers = { ...endpoint.headers, ...(token && { Authorization: bearer }) };
    const apply = (more = {}) =>
      applyCard(org, { name: connection, protocol, endpoint: { ...endpoint, headers, ...more }, ...card });
    const store = async () =>
      (await org.admin.api("secrets.set", { ref: `${protocol}/${connection}`, field: "token", value: TOKEN }))
        .discovery;
    const { discoveries } = await apply();
    const report = token ? await store() : discoveries[0];
    if (report.found > 0) await reviewAll(org, connection);

    const tools = () => org.admin.api("tools.list", { connection });
    const uriOf = async (name) => (await tools()).find((tool) => tool.name === name).capability;
    return {
      ...org,
      connection,
      report,
      apply,
      store,
      tools,
      uriOf,
      review: () => reviewAll(org, connection),
      discover: () => org.admin.api("connections.discover", { connection }),
      lastAudit: async () => (await org.admin.api("audit.list", { connection, limit: 1 }))[0],
      schemaOf: async (name) =>
        (await org.member.api("capabilities.get", { uri: await uriOf(name) })).definition.inputSchema,
      /** `args` may be JSON text. `raw` is the answer with every digit. */
      async call(name, args = {}) {
        const text = typeof args === "string" ? args : JSON.stringify(args);
        const response = await fetch(`${mesh().url}/api/v1/capabilities/invoke`, {
          method: "POST",
          headers: { authorization: `Bearer ${org.member.token}`, "content-type": "application/json" },
          body: `{"uri":"${await uriOf(name)}","idempotencyKey":"${crypto.randomUUID()}","arguments":${text}}`,
        });
        const raw = await response.text();
        const result = JSON.parse(raw);
        return { ...outcomeOf(result), text: textOf(result), result, raw };
      },
    };
  };
}
