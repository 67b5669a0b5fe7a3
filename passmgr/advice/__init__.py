"""What an advisor is, sees and is asked. It knows no allocator."""
