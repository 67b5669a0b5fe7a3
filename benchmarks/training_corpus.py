"""The programs behind the release models. `python -m benchmarks.training_corpus` lists their units.

A line has the set, the program, a source file and its flags. LLVM's model is trained on `training`
and `loops`, and chosen on all four sets. Ours is trained on `training` and `validation`, and chosen
on `selection`. The benchmark's held-out programs judge both.
"""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from benchmarks import corpus
from benchmarks.bench import take_profile
from benchmarks.corpus import Program
from benchmarks.support import sources
from benchmarks.support.compilers import Stock
from benchmarks.support.toolchain import LLVM_VERSIONS, X86_64, newest_llvm

KIWI = Program(
    "kiwi",
    (sources.KIWISOLVER.folder / "benchmarks" / "enaml_like_benchmark.cpp",),
    ("-w", "-DNDEBUG", f"-I{sources.KIWISOLVER.folder}"),
    archive=sources.KIWISOLVER,
)

SETS = {
    "training": (corpus.LUA, corpus.ZSTD, corpus.QUICKJS, corpus.ZOPFLI, KIWI),
    "validation": (corpus.CLIPPER, corpus.CMARK, corpus.MARISA, corpus.LIBYAML, corpus.TINYOBJ),
    # Their spills are in inner loops, and those of the other sets mostly around calls.
    "loops": (
        *(corpus.SCS, corpus.LIBLINEAR, corpus.QHULL, corpus.METIS, corpus.LZMA),
        *(corpus.LZFSE, corpus.YYJSON, corpus.XATLAS, corpus.EDLIB),
    ),
    "selection": (corpus.JSON, corpus.PICOSAT, corpus.CHIPMUNK, corpus.EIGEN),
}


def profile_of(program: Program, folder: Path) -> Path:
    """Of stock clang's build, on another input than the measured one."""
    profile = folder / f"{program.name}.profdata"
    if not profile.exists():
        stock, flags = Stock(newest_llvm() or LLVM_VERSIONS[0], X86_64), ["-fprofile-generate"]
        objects = stock.compile(program.units, [*program.flags, *flags], folder / program.name)
        take_profile(stock, program, stock.link(objects, flags), profile)
    return profile


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profiles", type=Path, help="take profiles, and keep them here")
    folder = parser.parse_args().profiles
    for name, programs in SETS.items():
        for program in programs:
            program.fetch()
            flags = [f"-fprofile-use={profile_of(program, folder.absolute())}"] if folder else []
            for unit in program.main_units or program.units:
                print(shlex.join([name, program.name, str(unit), *program.flags, *flags]))


if __name__ == "__main__":
    main()
