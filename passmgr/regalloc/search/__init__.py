"""Allocating a function in several ways, to keep the best."""
