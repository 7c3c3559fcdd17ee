# An A2A agent. Each skill on its agent card becomes a capability, such as
# driver://a2a/translator/agents/translate#invoke.
name: translator
protocol: a2a
endpoint:
  url: https://agents.example.com/translator
  http_timeout: 300
  headers:
    Authorization: { source: credential, credential: static, field: token, format: "Bearer {value}" }
policy:
  default_effect: allow
