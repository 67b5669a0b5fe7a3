"""The plugin that applies a pack of recorded allocations, with no Python."""
