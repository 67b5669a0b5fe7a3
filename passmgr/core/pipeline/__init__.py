"""Pipelines: from YAML and the command line to resolved passes and options."""
