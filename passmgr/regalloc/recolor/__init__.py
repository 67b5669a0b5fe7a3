"""Moving intervals that have registers: to make room, or to remove copies."""
