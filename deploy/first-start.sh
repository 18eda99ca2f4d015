#!/bin/sh
# Gives a new service a project and an agent. The agent's own container never sees the admin token.
set -eu

has() {
  listing=$(montfleet "$1" --json) || exit
  echo "$listing" | grep --quiet "$2"
}

# The bundled suite is no secret. Whether Grafana shows any other project is for the operator to say.
grafana=--no-grafana
[ "$MONTFLEET_REPOSITORY" != /usr/share/montfleet/bundled ] || grafana=--grafana
has projects '"repository"' || montfleet projects add "$MONTFLEET_REPOSITORY" "$grafana"

if [ ! -s "$MONTFLEET_AGENT_STATE/identity.json" ] || ! has devices '"agent": "compose"'; then
  joining=$(montfleet devices add compose --json)
  MONTFLEET_INVITATION=$(echo "$joining" | python3 -c 'import json, sys; print(json.load(sys.stdin)["invitation"])') \
    montfleet agent --join "$MONTFLEET_URL" --join-only
fi
