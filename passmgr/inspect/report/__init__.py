"""Files for viewers: the report's page, and LLVM's remarks."""
