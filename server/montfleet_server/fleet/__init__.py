"""Agents and their devices."""
