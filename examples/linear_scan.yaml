# For linear_scan.py. The rewriter and the checker serve any allocator.
version: 1
name: linear-scan
stages:
  regalloc:
    - linear-scan
    - virtregrewriter
    - stack-slot-coloring
    - regalloc-check
