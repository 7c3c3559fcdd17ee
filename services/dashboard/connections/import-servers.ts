import type { Binding } from "#contracts/endpoint";
import { type Draft, nameFrom } from "./drafts.ts";

// Reads the `mcpServers` JSON of Claude and Cursor, and VS Code's `servers`. Nobody can tell a secret from its
// name, so the value of every header and variable goes to the store.

type Fields = Record<string, unknown>;

const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A value that its client fills in, or that its owner has yet to. */
const PLACEHOLDER = /\$\{[^}]*\}|^<.*>$|^your[-_ ]|^$/i;
const SCHEME = /^(Bearer|Basic|Token) +/i;
/** Texts, which are kept, then comments and trailing commas, which editors accept in these files. */
const NOT_JSON = /("(?:[^"\\]|\\.)*")|\/\/[^\n]*|\/\*[\s\S]*?\*\//g;
const TRAILING_COMMA = /("(?:[^"\\]|\\.)*")|,(?=\s*[}\]])/g;

function parse(text: string): unknown {
  const plain = text.trim().replace(NOT_JSON, "$1").trim();
  const whole = plain.startsWith('"') ? `{${plain}}` : plain;
  try {
    return JSON.parse(whole.replace(TRAILING_COMMA, "$1"));
  } catch {
    // The parser's own message quotes the text, which may be a secret.
    throw new Error("This is not valid JSON. Paste the whole file, with its braces and straight quotes.");
  }
}

/** Whether a pasted text is a client's configuration, and not a card. */
export const isServerList = (text: string): boolean => /"(mcpServers|servers)"\s*:\s*\{/.test(text);

/** `mcp-remote` only carries a remote server to a stdio client, and Postern reaches that server itself. */
function unwrapped(server: Fields): Fields {
  const args = Array.isArray(server.args) ? server.args.map(String) : [];
  const url = args.find((arg) => /^https?:\/\//.test(arg));
  if (!url || ![server.command, ...args].some((arg) => /^mcp-remote(@|$)/.test(String(arg)))) return server;
  const env = isFields(server.env) ? server.env : {};
  const fill = (text: string) => text.replace(/\$\{(\w+)\}/g, (whole, name) => String(env[name] ?? whole));
  const headers = args.filter((_, at) => args[at - 1] === "--header").map((header) => header.split(/: *(.*)/, 2));
  return { url, headers: Object.fromEntries(headers.map(([name, value = ""]) => [name, fill(value)])) };
}

function transportOf(type: unknown, url: string): string {
  if (/^wss?:/.test(url)) return "websocket";
  return type === "sse" || (type === undefined && /\/sse\/?$/.test(url)) ? "sse" : "streamable_http";
}

function draftOf(title: string, given: unknown, bridge: string): Draft {
  const name = nameFrom(title);
  if (!name) throw new Error(`Give the server ${title} a name with Latin letters or digits in it.`);
  const server = isFields(given) ? unwrapped(given) : {};
  const url = server.url ?? server.serverUrl ?? server.httpUrl;
  const secrets: Draft["secrets"] = [];
  const bind = (values: unknown) =>
    Object.fromEntries(
      Object.entries(isFields(values) ? values : {}).map(([field, text]): [string, Binding] => {
        const scheme = url ? (SCHEME.exec(String(text))?.[0] ?? "") : "";
        const value = String(text).slice(scheme.length);
        if (!PLACEHOLDER.test(value)) secrets.push({ ref: `mcp/${name}`, field, value });
        return [field, { source: "credential", credential: "static", field, format: `${scheme}{value}` }];
      }),
    );

  if (typeof url !== "string" && typeof server.command !== "string")
    throw new Error(`The server ${title} has no url and no command.`);
  const endpoint =
    typeof url === "string"
      ? { transport: transportOf(server.type ?? server.transport, url), url, headers: bind(server.headers) }
      : {
          transport: "stdio",
          command: server.command,
          args: server.args,
          cwd: server.cwd,
          env: bind(server.env),
          bridge,
        };
  const config = title === name ? undefined : { display_name: title };
  const enabled = server.disabled === true ? false : undefined;
  return { card: { name, protocol: "mcp", endpoint, config, enabled, policy: { default_effect: "allow" } }, secrets };
}

/** Throws an error that names the cause. Servers that run a command are given to `bridge`. */
export function importServers(text: string, bridge: string): Draft[] {
  const file = parse(text);
  const holder = isFields(file) && isFields(file.mcp) ? file.mcp : file;
  const servers = Object.entries((isFields(holder) && [holder.mcpServers, holder.servers].find(isFields)) || {});
  if (servers.length === 0) throw new Error("There is no server under mcpServers.");
  return servers.map(([title, server]) => draftOf(title, server, bridge));
}
