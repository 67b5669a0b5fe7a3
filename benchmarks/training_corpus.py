"""The programs behind the release models. `python -m benchmarks.training_corpus` lists their units.

A line has the set, the program, a source file and its flags. A model is trained on the first set,
its design was chosen on the second, and the third only judges it.
"""

from __future__ import annotations

import shlex

from benchmarks import corpus
from benchmarks.corpus import Program
from benchmarks.support import sources

KIWI = Program(
    "kiwi",
    (sources.KIWISOLVER.folder / "benchmarks" / "enaml_like_benchmark.cpp",),
    ("-w", "-DNDEBUG", f"-I{sources.KIWISOLVER.folder}"),
    archive=sources.KIWISOLVER,
)

SETS = {
    "training": (corpus.LUA, corpus.ZSTD, corpus.QUICKJS, corpus.ZOPFLI, KIWI),
    "validation": (corpus.CLIPPER, corpus.CMARK, corpus.MARISA, corpus.LIBYAML, corpus.TINYOBJ),
    "held-out": (corpus.JSON, corpus.PICOSAT, corpus.CHIPMUNK, corpus.EIGEN),
}


def main() -> None:
    for name, programs in SETS.items():
        for program in programs:
            program.fetch()
            for unit in program.main_units or program.units:
                print(shlex.join([name, program.name, str(unit), *program.flags]))


if __name__ == "__main__":
    main()
