# Two images, `server` and `agent`, which share the compiler's layer.
ARG BASE_IMAGE=debian:12.13-slim

FROM ${BASE_IMAGE} AS plain
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git python3 python3-venv \
 && rm -rf /var/lib/apt/lists/* \
 && python3 -m venv /opt/montfleet \
 && useradd --uid 10001 --user-group --home-dir /var/lib/montfleet montfleet \
 && install -d -o montfleet -g montfleet /var/lib/montfleet /var/lib/montfleet-agent \
      /run/montfleet/database /run/montfleet/grafana /run/montfleet/key
ENV PATH=/opt/montfleet/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 MONTFLEET_LOG_FORMAT=json
COPY requirements/agent-64-bit.txt /tmp/
RUN pip install --requirement /tmp/agent-64-bit.txt

FROM plain AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM plain AS agent
RUN apt-get update \
 && apt-get install --yes --no-install-recommends bubblewrap chromium \
 && rm -rf /var/lib/apt/lists/*
COPY --from=wheel /wheel /tmp/wheel
RUN pip install --no-deps /tmp/wheel/*.whl
USER 10001
ENV HOME=/var/lib/montfleet-agent MONTFLEET_AGENT_STATE=/var/lib/montfleet-agent/state
ENTRYPOINT ["montfleet"]
CMD ["agent"]

FROM plain AS server
RUN apt-get update \
 && apt-get install --yes --no-install-recommends openssh-client \
 && rm -rf /var/lib/apt/lists/*
COPY requirements/server.txt /tmp/
RUN pip install --requirement /tmp/server.txt
COPY --from=wheel /wheel /tmp/wheel
RUN pip install --no-deps /tmp/wheel/*.whl
COPY deploy/*.sh /usr/local/bin/
# The bundled suite, as a project for the first start. A fixed date gives the same suite the same commit.
COPY kernels /usr/share/montfleet/bundled/kernels
RUN cd /usr/share/montfleet/bundled \
 && git init --quiet --initial-branch=main && git add --all \
 && GIT_AUTHOR_DATE="@0 +0000" GIT_COMMITTER_DATE="@0 +0000" \
      git -c user.name=montfleet -c user.email=montfleet@localhost commit --quiet --message "The bundled suite" \
 && chown -R montfleet: .
USER 10001
EXPOSE 8420
ENTRYPOINT ["montfleet"]
CMD ["server", "--listen=0.0.0.0"]
