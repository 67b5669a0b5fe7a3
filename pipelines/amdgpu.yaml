# The default pipeline for AMDGPU.
# Hint eviction is off: for one copy of 32 bits it scatters whole tuples over the file.
version: 1
name: amdgpu
advisor: default
stages:
  pre-ra:
    - amdgpu-matrix-accumulators
    - amdgpu-pre-ra-optimizations
    - regalloc-check
  sgpr:
    - amdgpu-exec-masks
    - amdgpu-tuple-portions
    - amdgpu-occupancy
    - greedy: {hint-eviction: false, repack-depth: 3, weight-bias: 100}
    - virtregrewriter
    - stack-slot-coloring
    - regalloc-check
  vgpr:
    - amdgpu-exec-masks
    - amdgpu-tuple-portions
    - amdgpu-occupancy
    - greedy: {hint-eviction: false, repack-depth: 3, spill-to-registers: true}
    - virtregrewriter
    - stack-slot-coloring
    - regalloc-check
    - amdgpu-resource-usage
