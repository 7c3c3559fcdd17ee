# Limits that hold whatever a card allows.
mode: allow
timezone: Europe/Paris
team_modes:
  contractors: ask-writes
rules:
  # Writes at the weekend need approval.
  - effect: ask
    access: write
    condition:
      time_range: { weekdays: [5, 6] }
  # Contractors stay out of the security project.
  - effect: deny
    subject: team:contractors
    connection: tracker
    resource: security/*
