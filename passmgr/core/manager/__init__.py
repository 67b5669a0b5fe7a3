"""Schedules the passes of a pipeline, and runs them."""
