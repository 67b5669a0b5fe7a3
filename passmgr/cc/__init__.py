"""`passmgr-cc` and `passmgr-c++`, which stand in for clang in a build."""
