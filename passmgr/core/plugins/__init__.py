"""Hooks, and the registry of what plugins provide."""
