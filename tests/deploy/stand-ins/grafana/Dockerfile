# Not Grafana. As Grafana's user, it reads what Grafana is given, signs in to the database, and then answers on its port.
FROM postgres-stand-in
RUN apt-get update && apt-get install --yes --no-install-recommends wget
COPY caddy /usr/bin/
COPY --chown=472 entrypoint.sh /
USER 472
STOPSIGNAL SIGTERM
