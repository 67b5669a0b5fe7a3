"""The passes on LLVM IR."""
