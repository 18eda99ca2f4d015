"""Pull requests, commit statuses and comments."""
