# The x86-64 pipeline as first released. It must work for ever: add files, do not edit this.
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
    - greedy
    - virtregrewriter
    - stack-slot-coloring
    - regalloc-check
    - x86-lower-tile-copy
