"""Takes a gain out of passmgr: plugins for stock clang that need no Python."""
