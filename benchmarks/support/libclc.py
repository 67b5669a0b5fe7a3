"""A sample of libclc's functions, from Debian's package, as one module."""

from __future__ import annotations

import random
import re
from pathlib import Path

from benchmarks.support.commands import BenchmarkError, run

LIBRARY = Path("/usr/lib/clc/amdgcn-amd-amdhsa.bc")

_DEFINITION = re.compile(r"^define [^@\n]*@([\w.]+)\(.*?^}", re.M | re.S)
_SHORTEST = 60  # lines; the shorter ones are mostly wrappers


def sample(llvm: int, count: int, seed: int, folder: Path, longest: int = 1500) -> Path:
    """Each is an overload of another built-in, for as long as there are more of those."""
    if not LIBRARY.exists():
        raise BenchmarkError(f"there is no {LIBRARY}. Install libclc-{llvm}.")
    overloads: dict[str, list[str]] = {}
    for found in _DEFINITION.finditer(run([f"llvm-dis-{llvm}", LIBRARY, "-o", "-"]).stdout):
        if _SHORTEST <= found[0].count("\n") < longest:
            overloads.setdefault(_plain_name(found[1]), []).append(found[1])
    chance = random.Random(seed)
    ranked = [
        (rank, chance.random(), name)
        for names in overloads.values()
        for rank, name in enumerate(chance.sample(names, len(names)))
    ]
    chosen = [f"--func={name}" for _, _, name in sorted(ranked)[:count]]
    module = folder / "libclc.ll"
    run(
        [
            f"llvm-extract-{llvm}",
            "--recursive",
            "--keep-const-init",
            "-S",
            *chosen,
            LIBRARY,
            "-o",
            module,
        ]
    )
    return module


def _plain_name(symbol: str) -> str:
    found = re.match(r"_Z(\d+)", symbol)
    return symbol[found.end() :][: int(found[1])] if found else symbol
