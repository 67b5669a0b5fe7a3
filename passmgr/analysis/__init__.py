"""Analyses of machine functions."""
