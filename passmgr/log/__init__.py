"""The decision log: its format, its writer and reader, and the replay of one function."""
