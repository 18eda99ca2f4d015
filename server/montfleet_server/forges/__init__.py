"""Pull requests, commit statuses and comments. What differs between forges is behind interface.py."""
