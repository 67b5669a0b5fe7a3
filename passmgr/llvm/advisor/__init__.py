"""The C++ that puts a policy into LLVM's greedy. The bridge and every export have it."""
