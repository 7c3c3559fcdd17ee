# Three operations of GitHub's REST API. The document is on one host and the API on another,
# and the token goes only to api_url. Store it with: postern secret set openapi/github token
name: github
protocol: openapi
endpoint:
  url: https://raw.githubusercontent.com/github/rest-api-description/main/descriptions/api.github.com/api.github.com.json
  api_url: https://api.github.com
  headers:
    Authorization: { source: credential, credential: static, field: token, format: "Bearer {value}" }
config:
  tools: [issues/list-for-repo, issues/get, issues/create]
policy:
  default_effect: allow
  rules:
    - effect: ask
      target: { kind: tool, name: issues/create }
