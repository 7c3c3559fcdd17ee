# Everyone may search and file issues. Anything else needs approval, and nobody deletes a project.
# Store the token with: postern secret set mcp/tracker token
name: tracker
protocol: mcp
endpoint:
  transport: streamable_http
  url: https://tracker.example.com/mcp
  headers:
    Authorization: { source: credential, credential: static, field: token, format: "Bearer {value}" }
config:
  display_name: Tracker
  description: Issues and projects
policy:
  default_effect: ask
  rules:
    - effect: allow
      target: { name: search_issues }
    - effect: allow
      target: { name: create_issue }
    - effect: deny
      target: { name: delete_project }
