"""The part of the bridge for LLVM's own greedy, from LLVM 22 on."""
