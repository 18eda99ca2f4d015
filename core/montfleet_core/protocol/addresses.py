"""Where a server listens, unless it is told otherwise."""

DEFAULT_PORT = 8420
LOOPBACK = "127.0.0.1"
