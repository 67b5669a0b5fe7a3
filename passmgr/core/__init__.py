"""The pass manager: pass kinds, scheduling, pipelines, plugins. It knows nothing of registers."""
