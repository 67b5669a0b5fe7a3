"""The measures of docs/benchmarks.md, and their table."""
