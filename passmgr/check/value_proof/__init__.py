"""The proof that each operand reads its value, from `values.py`."""
