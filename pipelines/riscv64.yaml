# The default pipeline for RISC-V. LLVM allocates the vector registers before it runs.
version: 1
name: riscv64
extends: generic
