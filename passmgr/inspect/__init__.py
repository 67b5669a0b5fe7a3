"""Answers from decision logs: why a value was spilled, what changed, and what if."""
