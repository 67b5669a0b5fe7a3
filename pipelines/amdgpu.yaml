# The default pipeline for AMDGPU.
version: 1
name: amdgpu
advisor: default
stages:
  pre-ra:
    - amdgpu-pre-ra-optimizations
    - regalloc-check
  sgpr:
    - greedy
    - virtregrewriter
    - stack-slot-coloring
    - regalloc-check
  vgpr:
    - greedy
    - virtregrewriter
    - stack-slot-coloring
    - regalloc-check
