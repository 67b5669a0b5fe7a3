"""What palette 1 of the tile unit fixes, and the mark that the IR leaves for the machine passes."""

from typing import Final

TILE_COUNT: Final = 8
MAX_ROWS: Final = 16
ROW_BYTES: Final = 64  # also the stride of a tile in a vector or a slot
ELEMENT_BYTES: Final = 4

PALETTE: Final = 1  # the first byte of a descriptor
DESCRIPTOR_BYTES: Final = 64

# The text of an inline assembly comment: this function's direct `tilezero`s are only signals.
CLAIM_MARK: Final = "# passmgr configures the tiles"


def shape_offsets(tile: int) -> tuple[int, int]:
    """Where a descriptor has a tile's rows, and the low byte of its column bytes."""
    return 48 + tile, 16 + 2 * tile
