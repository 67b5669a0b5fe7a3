"""Runs whose program comes from a log."""
