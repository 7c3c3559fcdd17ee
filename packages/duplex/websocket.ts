/** MCP's servers insist on their subprotocol, and a client must drop a socket that does not grant one it asked for. */
export function subprotocolsOf(protocol: string): string[] {
  return protocol === "mcp" ? ["mcp"] : [];
}
