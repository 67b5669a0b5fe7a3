"""Greedy's side of `passmgr.advice`: its views, features and questions."""
