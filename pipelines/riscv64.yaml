# The default pipeline for RISC-V. LLVM allocates the vector registers before it runs.
version: 1
name: riscv64
extends: generic
insert:
  - before: greedy
    pass:
      two-address-hints:  # for the compressed instructions
        first: [ADDI, ADDIW, ANDI, SLLI, SRAI, SRLI, SUB, SUBW]
        either: [ADD, ADDW, AND, OR, XOR]
