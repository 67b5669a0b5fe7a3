"""The greedy register allocator and the passes that finish its work."""
