"""What a log holds: events, scores, differences and proofs."""
