"""Joins LLVM, the pass manager and the log into a run or a replay."""
