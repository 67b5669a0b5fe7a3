"""Spilling, rematerialisation and folding, and the placement of spills."""
