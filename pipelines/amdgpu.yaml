# The default pipeline for AMDGPU.
version: 1
name: amdgpu
advisor: default
stages:
  pre-ra:
    - amdgpu-pre-ra-optimizations
    - regalloc-check
  sgpr:
    - amdgpu-exec-masks
    - amdgpu-tuple-portions
    - amdgpu-occupancy
    - greedy
    - virtregrewriter
    - stack-slot-coloring
    - regalloc-check
  vgpr:
    - amdgpu-exec-masks
    - amdgpu-tuple-portions
    - amdgpu-occupancy
    - greedy
    - virtregrewriter
    - stack-slot-coloring
    - regalloc-check
    - amdgpu-resource-usage
