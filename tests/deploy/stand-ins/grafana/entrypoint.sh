set -eu
cat /etc/grafana/provisioning/*/*.yaml "$GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH" "$GF_SECURITY_ADMIN_PASSWORD__FILE" >/dev/null
PGPASSWORD=$(cat /run/montfleet/grafana/database-password) \
  psql --host=db --username=montfleet_grafana --command="select count(*) from dash.movers" montfleet
exec caddy respond --listen :3000 "$GF_SERVER_ROOT_URL"
