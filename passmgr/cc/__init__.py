"""`passmgr-cc` and `passmgr-c++`, which stand in for clang in a build.

A build calls them thousands of times. So the modules that every call needs (`main`, `caches`,
`client`, `meeting`) import next to nothing, not even `typing`, and the rest is kept loaded by a
`server`.
"""
