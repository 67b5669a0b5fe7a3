"""Proves an allocated function's tile code from its instructions alone."""
