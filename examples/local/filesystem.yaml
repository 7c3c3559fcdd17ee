# The reference filesystem server, confined to the folder `files` beside this card.
name: filesystem
protocol: mcp
endpoint:
  command: npx
  args: [--yes, "@modelcontextprotocol/server-filesystem", files]
config:
  display_name: Files
policy:
  default_effect: allow
  rules:
    - { effect: ask, target: { kind: tool, name: write_file } }
    - { effect: ask, target: { kind: tool, name: edit_file } }
    - { effect: deny, target: { kind: tool, name: move_file } }
