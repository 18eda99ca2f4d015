"""What agents, the server and clients send each other."""
