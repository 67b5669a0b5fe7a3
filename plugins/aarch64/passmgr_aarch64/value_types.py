"""The types that registers hold: scalars, and fixed or scalable vectors of them."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cache

from passmgr import PassmgrError

_FLOATS = {
    "half": ("f", 16),
    "bfloat": ("bf", 16),
    "float": ("f", 32),
    "double": ("f", 64),
    "fp128": ("f", 128),
}


@dataclass(frozen=True)
class ValueType:
    kind: str  # "i", "f" or "bf"
    bits: int  # of one lane
    lanes: int = 0  # 0 for a scalar; if scalable, for each 128 bits of the hardware's vectors
    scalable: bool = False

    def __str__(self) -> str:
        """As LLVM's code generator spells it: i32, v4f32, nxv2i64."""
        vector = f"{'nxv' if self.scalable else 'v'}{self.lanes}" if self.lanes else ""
        return f"{vector}{self.kind}{self.bits}"

    @property
    def element(self) -> ValueType:
        return ValueType(self.kind, self.bits)

    def with_lanes(self, lanes: int) -> ValueType:
        return replace(self, lanes=lanes)


@cache
def parse_type(text: str) -> ValueType:
    """From the spelling of IR: i32, <4 x float>, <vscale x 2 x ptr>."""
    vector = re.fullmatch(r"<(vscale x )?([1-9]\d*) x (.+)>", text)
    element = vector[3] if vector else text
    if element in _FLOATS:
        kind, bits = _FLOATS[element]
    elif re.fullmatch(r"i[1-9]\d*", element):
        kind, bits = "i", int(element[1:])
    elif re.fullmatch(r"ptr( addrspace\(\d+\))?", element):
        kind, bits = "i", 64
    else:
        raise no_register_for(text)
    return (
        ValueType(kind, bits, int(vector[2]), bool(vector[1])) if vector else ValueType(kind, bits)
    )


def no_register_for(text: str, cause: str = "") -> PassmgrError:
    return PassmgrError(f"AArch64 has no register type for '{text}'{cause}.")
