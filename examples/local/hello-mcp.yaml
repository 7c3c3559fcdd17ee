# A stdio server that needs a secret. Store it with: postern secret set mcp/hello-mcp ECHO_SECRET
name: hello-mcp
protocol: mcp
endpoint:
  transport: stdio
  command: node
  args: [hello-mcp.mjs]
  env:
    ECHO_SECRET: { source: credential, credential: static, field: ECHO_SECRET }
credentials:
  static: { kind: static, ref: mcp/hello-mcp }
config:
  display_name: Hello MCP
  description: Echoes text
policy:
  default_effect: ask
  rules:
    - subject: "*"
      effect: deny
      target: { kind: tool, name: get_secret_status }
