# The reference knowledge-graph server. Each user gets a process of their own, and all of them use this one file.
name: memory
protocol: mcp
endpoint:
  command: npx
  args: [--yes, "@modelcontextprotocol/server-memory"]
  env:
    MEMORY_FILE_PATH: /tmp/postern-example-memory.jsonl
config:
  display_name: Memory
policy:
  default_effect: allow
