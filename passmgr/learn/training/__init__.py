"""Fitting a model: by imitation, and then by search."""
