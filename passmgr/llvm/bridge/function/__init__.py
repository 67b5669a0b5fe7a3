"""The part of the bridge that describes and edits one function, and needs no Python."""
