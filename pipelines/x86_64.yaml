# The default pipeline for x86-64.
version: 1
name: x86_64
advisor: default
stages:
  regalloc:
    - x86-refuse-tiles
    - greedy
    - virtregrewriter
    - stack-slot-coloring
    - regalloc-check
