"""What a pass is: its kinds, options and names, and the target that it runs for."""
