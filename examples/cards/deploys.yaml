# Anyone deploys to staging. Admins deploy anywhere in office hours, Monday to Thursday. The rest needs approval.
name: deploys
protocol: mcp
endpoint:
  transport: streamable_http
  url: https://deploys.example.com/mcp
  http_timeout: 300
  headers:
    Authorization: { source: credential, credential: static, field: token, format: "Bearer {value}" }
policy:
  default_effect: ask
  rules:
    - effect: allow
      target: { name: deploy }
      condition:
        arguments:
          - { path: environment, op: eq, value: staging }
    - effect: allow
      subject: role:admin
      target: { name: deploy }
      condition:
        time_range: { after: "09:00", before: "17:00", weekdays: [0, 1, 2, 3] }
