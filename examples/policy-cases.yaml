# Run with: postern policy test examples/policy-cases.yaml
workspace: workspace-policy.yaml
card: cards/billing.yaml
cases:
  - name: a small refund goes through
    request: &refund
      teams: [support]
      target: { name: refund }
      arguments: { amount: 100, currency: EUR }
    expected: allow
  - name: a cent more needs approval
    request: { <<: *refund, arguments: { amount: 100.01, currency: EUR } }
    expected: ask
  - name: an amount sent as text is denied
    request: { <<: *refund, arguments: { amount: "5", currency: EUR } }
    expected: deny
  - name: other teams cannot refund
    request: { <<: *refund, teams: [sales] }
    expected: deny
  - name: a refund on Saturday needs approval
    request: { <<: *refund, now: 2026-06-13T10:00:00Z }
    expected: ask

  - name: an admin deploys to production in office hours
    card: cards/deploys.yaml
    request: &deploy
      role: admin
      target: { name: deploy }
      arguments: { environment: production }
      now: 2026-06-11T09:00:00+02:00
    expected: allow
  - name: but not on Friday
    card: cards/deploys.yaml
    request: { <<: *deploy, now: 2026-06-12T09:00:00+02:00 }
    expected: ask

  - name: mail inside the company goes through
    card: cards/mail.yaml
    request: { target: { name: send_mail }, arguments: { to: sales@example.com } }
    expected: allow
  - name: a second address needs approval
    card: cards/mail.yaml
    request: { target: { name: send_mail }, arguments: { to: "x@example.org, sales@example.com" } }
    expected: ask

  - name: contractors cannot read the security project
    card: cards/tracker.yaml
    request: { teams: [contractors], target: { name: search_issues }, access: read, resource: security/42 }
    expected: deny
  - name: the wiki offers no writing tool
    card: cards/wiki.yaml
    request: { target: { name: edit_page } }
    expected: deny
