"""After allocation: physical operands, debug locations and shared slots."""
