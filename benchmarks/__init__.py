"""Measures passmgr beside stock clang, and checks it on real and random programs."""
