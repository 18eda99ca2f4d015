# The test's engine has no masquerading, so builds use the host's network. And a test opens no port to the network.
services:
  secrets:
    build: {network: host}
  agent:
    build: {network: host}
  proxy:
    ports: !override ["127.0.0.1:${TEST_TLS_PORT:-8443}:443"]
