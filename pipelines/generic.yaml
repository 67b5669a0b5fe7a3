# The pipeline for a target that has no plugin of its own.
version: 1
name: generic
advisor: default
stages:
  regalloc:
    - greedy
    - virtregrewriter
    - stack-slot-coloring
    - regalloc-check
