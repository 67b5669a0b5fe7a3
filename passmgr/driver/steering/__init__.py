"""An advisor inside LLVM's own greedy: its views, its questions and their record."""
