# Refunds in euros go through up to 100 and need approval up to 5,000. Any other refund is denied.
name: billing
protocol: mcp
endpoint:
  transport: streamable_http
  url: https://billing.example.com/mcp
  headers:
    X-Api-Key: { source: credential, credential: static, field: key }
teams: [support, finance]
policy:
  default_effect: deny
  rules:
    - effect: allow
      target: { name: get_invoice }
    - effect: allow
      target: { name: refund }
      condition:
        arguments:
          - &euros { path: currency, op: eq, value: EUR }
          - { path: amount, op: gt, value: 0 }
          - { path: amount, op: lte, value: 100 }
    - effect: ask
      target: { name: refund }
      condition:
        arguments:
          - *euros
          - { path: amount, op: gt, value: 100 }
          - { path: amount, op: lte, value: 5000 }
