"""Comparing, tuning and training advisors on recorded functions, with no LLVM."""
