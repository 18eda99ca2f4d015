"""Webhooks from GitHub, and statuses and comments back to it."""
