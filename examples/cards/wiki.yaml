# A server that needs no credential. Only its two reading tools are offered, whatever else it has or gains.
name: wiki
protocol: mcp
endpoint:
  transport: streamable_http
  url: https://wiki.example.com/mcp
config:
  tools: [search_pages, read_page]
policy:
  default_effect: allow
