"""Tunes Python's garbage collector for compiling."""

import gc


def collect_garbage_seldom() -> None:
    """A function is a great many objects that all live until it is done, and are then freed."""
    gc.freeze()
    gc.set_threshold(200_000, 5, 5)
