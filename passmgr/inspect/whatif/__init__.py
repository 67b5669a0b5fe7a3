"""Allocating again with other answers: fork and bisect."""
