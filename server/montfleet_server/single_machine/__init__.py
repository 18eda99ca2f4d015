"""The server's half of `montfleet up`: a private database and a server, with all their state in one folder."""
