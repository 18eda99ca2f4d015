"""Small files that once stopped the service, and what each costs now."""
