"""The one price list, which the allocator, its search and the score all use."""
