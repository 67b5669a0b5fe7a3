"""Judges an allocation: the checker proves it right, and the score says what it costs."""
