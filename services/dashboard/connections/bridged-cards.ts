const card = (name: string, protocol: string, endpoint: string[]) => (bridge: string) =>
  [
    `name: ${name}`,
    `protocol: ${protocol}`,
    "endpoint:",
    ...[...endpoint, `bridge: ${JSON.stringify(bridge)}`].map((line) => `  ${line}`),
    "policy:",
    "  default_effect: allow",
    "",
  ].join("\n");

/** Cards to start from, for what only a bridge can reach. */
export const BRIDGED_CARDS: Record<string, { title: string; card(bridge: string): string }> = {
  stdio: {
    title: "MCP over stdio",
    card: card("memory", "mcp", ["command: npx", 'args: [-y, "@modelcontextprotocol/server-memory"]']),
  },
  private: { title: "Private host", card: card("wiki", "mcp", ["url: http://localhost:8080/mcp"]) },
  acp: { title: "ACP agent", card: card("coder", "acp", ["command: my-agent", "args: [--acp]"]) },
  grpc: { title: "gRPC", card: card("inventory", "grpc", ["url: http://localhost:50051"]) },
};
