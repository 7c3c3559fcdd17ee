#!/bin/sh
# The admin's steps of `postern eval`, for a local Postern. It revokes member@example.test, so give the
# instance a data folder of its own. POSTERN is how to run the command against it. See docs/evaluation.md.
set -eu
postern() { ${POSTERN:-npm run --silent postern --} "$@"; }
# The first value of a text field in a line of JSON.
field() { grep -o "\"$1\":\"[^\"]*\"" | head -n 1 | cut -d '"' -f 4; }

case $EVAL_STEP in
connect)
  card=$(mktemp)
  cat >"$card" <<CARD
name: eval
protocol: mcp
endpoint: {url: "$EVAL_UPSTREAM_URL"}
policy:
  default_effect: allow
  rules: [{effect: ask, target: {kind: tool, name: eval_guarded}}]
CARD
  {
    postern apply "$card"
    postern tools review eval eval_read eval_drift eval_secret --access read
    postern tools review eval eval_write eval_lossy eval_guarded --access write
  } >/dev/null
  rm "$card"
  own=$(postern token --as member@example.test --json)
  other=$(postern token --as admin@example.test --json)
  printf '{"url": "%s", "token": "%s", "otherUrl": "%s", "otherToken": "%s"}\n' \
    "$(echo "$own" | field url)" "$(echo "$own" | field token)" \
    "$(echo "$other" | field url)" "$(echo "$other" | field token)"
  ;;
refresh) postern tools discover eval ;;
approve) postern approvals allow "$(postern approvals list --json | field id)" ;;
revoke) postern members revoke member@example.test ;;
esac
