"""The passes on machine functions."""
