# docs/deploying.md explains the settings, which go in a file named .env beside this one.
name: montfleet

x-confined: &confined
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  init: true

x-server-image: &server-image
  <<: *confined
  image: montfleet-server
  pull_policy: never

x-server: &server
  <<: *server-image
  restart: unless-stopped
  environment:
    MONTFLEET_DATABASE_URL: postgresql://montfleet@db/montfleet
    PGPASSFILE: /run/montfleet/database/pgpass
    MONTFLEET_KEY_FILE: /run/montfleet/key/secret-key
    MONTFLEET_GRAFANA_PASSWORD_FILE: /run/montfleet/grafana/database-password
    MONTFLEET_PUBLIC_URL: ${MONTFLEET_PUBLIC_URL:-http://127.0.0.1:${MONTFLEET_PORT:-8420}}
    MONTFLEET_SUBMODULE_HOSTS: ${MONTFLEET_SUBMODULE_HOSTS:-}
    MONTFLEET_PRIVATE_SUBMODULES: ${MONTFLEET_PRIVATE_SUBMODULES:-}
    MONTFLEET_SAMPLE_DAYS: ${MONTFLEET_SAMPLE_DAYS:-90}
    MONTFLEET_URL: http://127.0.0.1:8420
    MONTFLEET_TOKEN_FILE: /var/lib/montfleet/admin-token
  volumes:
    - server:/var/lib/montfleet
    - secret-key:/run/montfleet/key
    - database-secrets:/run/montfleet/database:ro
    - grafana-secrets:/run/montfleet/grafana:ro
  networks:
    back:
    front:
      aliases: [api]
  depends_on:
    db: {condition: service_healthy}
  healthcheck:
    test: [CMD, python3, -I, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8420/readyz')"]
    interval: 10s
    start_period: 5m

services:
  secrets:
    <<: *server-image
    build:
      context: .
      target: server
      args: &build-args
        BASE_IMAGE: ${MONTFLEET_BASE_IMAGE:-debian:12.13-slim}
    entrypoint: generate-secrets.sh
    network_mode: none
    volumes:
      - database-secrets:/run/montfleet/database
      - grafana-secrets:/run/montfleet/grafana

  db:
    image: ${MONTFLEET_POSTGRES_IMAGE:-postgres:18.6}
    restart: unless-stopped
    user: postgres
    shm_size: 256m
    command: [postgres, -c, jit=off, -c, max_connections=200]
    environment:
      POSTGRES_USER: montfleet
      POSTGRES_PASSWORD_FILE: /run/montfleet/database/password
    volumes:
      - database:/var/lib/postgresql
      - database-secrets:/run/montfleet/database:ro
    networks: [back]
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      # Over TCP: while it initialises, a temporary server answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=montfleet]
      interval: 5s
      start_period: 5m

  server:
    <<: *server
    command: [server, --listen=0.0.0.0, --no-worker, --admin-token-file=/var/lib/montfleet/admin-token]
    ports: ["${MONTFLEET_LISTEN:-127.0.0.1}:${MONTFLEET_PORT:-8420}:8420"]

  # Further servers, for the proxy and the agent to spread their requests over.
  replica:
    <<: *server
    command: [server, --listen=0.0.0.0, --no-worker]
    deploy:
      replicas: ${MONTFLEET_REPLICAS:-0}

  # A server that does the background work, and answers only its own health check.
  worker:
    <<: *server
    command: [server]
    networks: [back]

  first-start:
    <<: *server-image
    entrypoint: first-start.sh
    environment:
      MONTFLEET_URL: http://api:8420
      MONTFLEET_TOKEN_FILE: /var/lib/montfleet/admin-token
      MONTFLEET_AGENT_STATE: /var/lib/montfleet-agent/state
      MONTFLEET_REPOSITORY: ${MONTFLEET_REPOSITORY:-/usr/share/montfleet/bundled}
    volumes:
      - server:/var/lib/montfleet:ro
      - agent:/var/lib/montfleet-agent
    networks: [front]
    depends_on:
      server: {condition: service_healthy}

  agent:
    <<: *confined
    image: montfleet-agent
    pull_policy: never
    build:
      context: .
      target: agent
      args: *build-args
    restart: unless-stopped
    # Docker's default profiles forbid the namespaces that bubblewrap and Chromium confine submitted code with.
    security_opt: [no-new-privileges:true, seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    shm_size: 512m
    volumes: ["agent:/var/lib/montfleet-agent"]
    networks: [front]
    depends_on:
      first-start: {condition: service_completed_successfully}
    command: [agent, --pulse=/dev/shm/pulse]
    healthcheck:
      # An idle agent hears from the server each minute. No Python starts here, as it would disturb a measurement.
      test: [CMD-SHELL, "find /dev/shm/pulse -mmin -3 | grep --quiet ."]
      interval: 15s
      start_period: 5m

  grafana:
    <<: *confined
    image: ${MONTFLEET_GRAFANA_IMAGE:-grafana/grafana:12.4.12}
    restart: unless-stopped
    environment:
      MONTFLEET_PUBLIC_URL: ${MONTFLEET_PUBLIC_URL:-http://127.0.0.1:${MONTFLEET_PORT:-8420}}
      GF_SERVER_ROOT_URL: ${MONTFLEET_GRAFANA_URL:-http://127.0.0.1:${MONTFLEET_GRAFANA_PORT:-3000}}
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/montfleet/grafana/admin-password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/regressions.json
      GF_USERS_ALLOW_SIGN_UP: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false"
    volumes:
      - grafana:/var/lib/grafana
      - grafana-secrets:/run/montfleet/grafana:ro
      - ./dashboards/provisioning:/etc/grafana/provisioning:ro
      - ./dashboards/json:/etc/grafana/dashboards:ro
    ports: ["${MONTFLEET_LISTEN:-127.0.0.1}:${MONTFLEET_GRAFANA_PORT:-3000}:3000"]
    networks: [back, dashboards]
    depends_on:
      server: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 30s
      start_period: 2m

  proxy:
    <<: *confined
    profiles: [tls]
    image: ${MONTFLEET_PROXY_IMAGE:-caddy:2.11.7}
    restart: unless-stopped
    cap_add: [NET_BIND_SERVICE]
    environment:
      MONTFLEET_PUBLIC_URL: ${MONTFLEET_PUBLIC_URL:-https://localhost}
      MONTFLEET_GRAFANA_URL: ${MONTFLEET_GRAFANA_URL:-https://grafana.localhost}
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - proxy:/data
    ports: ["80:80", "443:443"]
    networks: [front, dashboards]
    depends_on:
      server: {condition: service_healthy}

# The agent runs submitted code, so it has no route to the database or to Grafana.
networks:
  back:
  front:
  dashboards:

volumes:
  database:
  database-secrets:
  grafana:
  grafana-secrets:
  secret-key:
  server:
  agent:
  proxy:
