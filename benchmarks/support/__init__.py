"""What the benchmarks share: tools, programs and ways to run them."""
