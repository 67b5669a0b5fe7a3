"""Starting LLVM's tools: anew, or as forks of a clang that is already loaded."""
