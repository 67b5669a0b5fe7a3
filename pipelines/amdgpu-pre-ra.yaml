# The pass before allocation alone, from .mir to .mir.
version: 1
name: amdgpu-pre-ra
stages:
  pre-ra:
    - amdgpu-pre-ra-optimizations
    - regalloc-check
