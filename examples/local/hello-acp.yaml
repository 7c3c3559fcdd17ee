# An ACP agent on stdio. Its prompt is a tool, and each kind of act that it asks leave for has a review and rules.
name: hello-acp
protocol: acp
endpoint:
  command: node
  args: [hello-acp.mjs]
  http_timeout: 300
config:
  display_name: Hello ACP
policy:
  default_effect: ask
  rules:
    - { effect: allow, target: { kind: agent, name: prompt } }
    - { effect: allow, target: { kind: permission, name: read } }
    - { effect: deny, target: { kind: permission, name: execute } }
