"""Allocating many recorded functions, here or on a cluster."""
