"""Compares random programs, built with passmgr under any advisor, with stock clang's."""
