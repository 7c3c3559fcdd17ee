# Each member sends with a token of their own. Mail to one address inside the company needs no approval.
name: mail
protocol: mcp
endpoint:
  transport: streamable_http
  url: https://mail.example.com/mcp
  headers:
    Authorization: { source: credential, credential: mailbox, field: token, format: "Bearer {value}" }
credentials:
  mailbox: { kind: static, ref: mcp/mail, scope: user }
policy:
  default_effect: ask
  rules:
    - effect: allow
      target: { name: send_mail }
      condition:
        arguments:
          - { path: to, op: matches, value: '^[\w.+-]+@example\.com$' }
          - { path: cc, op: absent }
          - { path: bcc, op: absent }
