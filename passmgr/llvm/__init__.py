"""The installed LLVM: finding it, building the bridge for it, and running its tools."""
