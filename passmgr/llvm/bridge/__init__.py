"""The C++ source of the plugin that LLVM loads; `passmgr.llvm` builds it on first use."""
