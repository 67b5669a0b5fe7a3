# The default pipeline for x86-64.
version: 1
name: x86_64
advisor: default
stages:
  ir:
    - x86-combine-amx-casts
    - x86-lower-amx-type
    - x86-claim-tile-config
  regalloc:
    - x86-pre-tile-config
    - regalloc-scheduler: {latency-allowance: 0.05}
    - greedy
    - virtregrewriter
    - x86-tile-config
    - stack-slot-coloring
    - regalloc-check
    - x86-lower-tile-copy
