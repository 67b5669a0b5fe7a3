"""The server that loads passmgr once for a whole build."""
