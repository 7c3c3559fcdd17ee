import { createApi } from "#client/api";
import type { Context } from "../context.ts";
import { readCards } from "../files.ts";
import { buildDashboard } from "../launcher/dashboard.ts";
import { type Mesh, startMesh } from "../launcher/mesh.ts";
import { block, note, table } from "../output.ts";
import { appliedLines } from "../views.ts";
import { type DemoMember, demoMembers } from "./demo.ts";
import { announce, localAccess, withdraw } from "./running.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** `postern dev`: the mesh with the demo organisation, until a signal ends it. */
export async function serve(context: Context, options: { port: number; cards?: string }): Promise<void> {
  const dataDir = context.dataDir();
  const files = options.cards === undefined ? null : await readCards(options.cards);

  // Miniflare ends workerd when this process exits, which is all that a half-started mesh needs.
  onStop(() => process.exit(0));
  watchBootstrap();
  await buildDashboard();
  const mesh = await startMesh({ port: options.port, dataDir, onLog: (line) => note(...block(line)) });
  const stopped = new Promise<void>((resolve) => onStop(resolve));

  try {
    const members = await demoMembers(mesh, dataDir);
    await announce(dataDir, { url: mesh.url, members });
    if (files) {
      const api = createApi(await localAccess(dataDir, context.options().as));
      note(...appliedLines(await api("cards.apply", { files })));
    }
    const listed = members.map(({ email, role, mcpUrl, password }) => ({ email, role, mcpUrl, password }));
    context.show({ url: mesh.url, members: listed }, welcome(mesh, members, context));
    await stopped;
  } finally {
    withdraw(dataDir);
    await mesh.stop();
  }
}

/** Replaces Miniflare's own handlers, which would exit at once with a failing status. */
function onStop(handler: () => void): void {
  for (const signal of SIGNALS) {
    const earlier = process.listeners(signal);
    process.on(signal, handler);
    for (const listener of earlier) process.off(signal, listener);
  }
}

/** A bootstrap that was killed outright cannot pass a signal on. */
function watchBootstrap(): void {
  const bootstrap = Number(process.env.POSTERN_BOOTSTRAP_PID);
  if (process.ppid !== bootstrap) return;
  setInterval(() => process.ppid === bootstrap || process.emit("SIGTERM"), 500).unref();
}

function welcome({ url }: Mesh, members: DemoMember[], context: Context): string[] {
  const agent = members.find(({ role }) => role === "member") ?? members[0];
  const { data } = context.options();
  const folder = data === undefined ? "" : ` --data '${data.replaceAll("'", `'\\''`)}'`;
  return [
    `Postern is running at ${url}, with its data in ${context.dataDir()}. Ctrl-C stops it.`,
    "",
    ...table(members, {
      account: (member) => member.email,
      role: (member) => member.role,
      password: (member) => member.password,
      "MCP URL": (member) => member.mcpUrl,
    }),
    "",
    `Paste one of these into an MCP client, and sign in as ${agent?.email} when it asks:`,
    `  claude mcp add --transport http postern ${agent?.mcpUrl}`,
    `  ${JSON.stringify({ mcpServers: { postern: { type: "http", url: agent?.mcpUrl } } })}`,
    "",
    "Or make a first call from another terminal:",
    `  npm run --silent postern -- call sandbox__list_tickets${folder}`,
    "",
    `The admin API is described at ${url}/api/v1/openapi.json`,
  ];
}
