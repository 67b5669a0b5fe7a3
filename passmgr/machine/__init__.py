"""Machine functions, the description of their target, and the editor that changes them."""
