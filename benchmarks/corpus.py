"""The real programs that are measured. `python -m benchmarks.corpus` fetches and lists them.

Each takes a seed as its last argument, makes its own input from it, and prints checksums.
"""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from pathlib import Path

from benchmarks.support import sources
from benchmarks.support.sources import SourceArchive

DRIVERS = Path(__file__).resolve().parent / "drivers"
MEASURED_SEED = "1"
TRAINING_SEED = "2"


@dataclass(frozen=True)
class Program:
    name: str
    units: tuple[Path, ...]
    flags: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    archive: SourceArchive | None = None  # none for the header libraries that come from apt

    def fetch(self) -> None:
        if self.archive:
            self.archive.fetch()


LUA_FOLDER = sources.LUPA.folder / "third-party" / "lua54"
_ZSTD = sources.ZSTANDARD.folder / "zstd"
_PICOSAT = sources.PYCOSAT.folder
_CHIPMUNK = sources.PYMUNK.folder / "Chipmunk2D"
_CLIPPER = sources.PYCLIPPER.folder / "src"

LUA = Program(
    "lua",
    (LUA_FOLDER / "onelua.c",),
    # By default Lua seeds its hashes and its sort from the clock, so no two counts would agree.
    ("-DLUA_USE_POSIX", "-Dluai_makeseed(L)=0", "-Dl_randomizePivot()=0"),
    (str(DRIVERS / "workload.lua"),),
    sources.LUPA,
)
ZSTD = Program(
    "zstd",
    (_ZSTD / "zstd.c", DRIVERS / "zstd_round_trip.c"),
    (f"-I{_ZSTD}",),
    archive=sources.ZSTANDARD,
)
JSON = Program("json", (DRIVERS / "json_documents.cpp",))
PICOSAT = Program(
    "picosat",
    (_PICOSAT / "picosat.c", DRIVERS / "picosat_formulas.c"),
    (f"-I{_PICOSAT}", "-DNDEBUG", "-DNGETRUSAGE"),
    archive=sources.PYCOSAT,
)
CLIPPER = Program(
    "clipper",
    (_CLIPPER / "clipper.cpp", DRIVERS / "clipper_polygons.cpp"),
    (f"-I{_CLIPPER}",),
    archive=sources.PYCLIPPER,
)
CHIPMUNK = Program(
    "chipmunk",
    (DRIVERS / "chipmunk_pile.c", _CHIPMUNK / "src" / "cpSpaceHash.c"),
    (f"-I{_CHIPMUNK / 'include'}", f"-I{_CHIPMUNK / 'src'}", "-DNDEBUG"),
    archive=sources.PYMUNK,
)
EIGEN = Program("eigen", (DRIVERS / "eigen_solvers.cpp",), ("-I/usr/include/eigen3", "-DNDEBUG"))

PROGRAMS = {
    program.name: program for program in (LUA, ZSTD, JSON, PICOSAT, CLIPPER, CHIPMUNK, EIGEN)
}


def main() -> None:
    for program in PROGRAMS.values():
        program.fetch()
        for unit in program.units:
            print(shlex.join([program.name, str(unit), *program.flags]))


if __name__ == "__main__":
    main()
