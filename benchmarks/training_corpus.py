"""The programs behind the release model. `python -m benchmarks.training_corpus` lists their units.

A line has the set, the program, a source file and its flags. The model is trained on the first
set, its design was chosen on the second, and the third only judges it. Those that the benchmark
does not have are compiled, and never run.
"""

from __future__ import annotations

import shlex
from pathlib import Path

from benchmarks import corpus
from benchmarks.corpus import Program
from benchmarks.support import sources
from benchmarks.support.sources import SourceArchive


def _library(name: str, archive: SourceArchive, root: str, units: str, *flags: str) -> Program:
    """The units are below `root`, which `{}` in a flag stands for."""
    folder: Path = archive.folder / root
    paths = tuple(folder / unit for unit in units.split())
    all_flags = ("-w", "-DNDEBUG", *(flag.format(folder) for flag in flags))
    return Program(name, paths, all_flags, archive=archive)


QUICKJS = _library(
    "quickjs",
    sources.QUICKJS,
    "upstream-quickjs",
    "quickjs.c libbf.c libregexp.c libunicode.c",
    '-DCONFIG_VERSION="1"',
    "-DCONFIG_BIGNUM",
)
ZOPFLI = _library(
    "zopfli",
    sources.ZOPFLI,
    "zopfli/src",
    "zopfli/deflate.c zopfli/lz77.c zopfli/squeeze.c"
    " zopflipng/lodepng/lodepng.cpp zopflipng/lodepng/lodepng_util.cpp",
)
KIWI = _library("kiwi", sources.KIWISOLVER, ".", "benchmarks/enaml_like_benchmark.cpp", "-I{}")
CMARK = _library(
    "cmark",
    sources.CMARKGFM,
    "third_party/cmark/src",
    "blocks.c buffer.c commonmark.c html.c inlines.c node.c render.c utf8.c",
    "-I{}",
    "-I{}/../extensions",
    "-I{}/../../../generated/unix",
)
MARISA = _library(
    "marisa",
    sources.MARISA_TRIE,
    "marisa-trie/lib/marisa/grimoire",
    "trie/louds-trie.cc trie/tail.cc vector/bit-vector.cc",
    "-I{}/../..",
    "-I{}/../../../include",
)
LIBYAML = _library(
    "libyaml",
    sources.RUAMEL_YAML,
    ".",
    "api.c emitter.c parser.c scanner.c",
    "-I{}",
    "-DHAVE_CONFIG_H",
)
TINYOBJ = _library("tinyobj", sources.TINYOBJLOADER, ".", "tiny_obj_loader.cc")

SETS = {
    "training": (corpus.LUA, corpus.ZSTD, QUICKJS, ZOPFLI, KIWI),
    "validation": (corpus.CLIPPER, CMARK, MARISA, LIBYAML, TINYOBJ),
    "held-out": (corpus.JSON, corpus.PICOSAT, corpus.CHIPMUNK, corpus.EIGEN),
}


def main() -> None:
    for name, programs in SETS.items():
        for program in programs:
            program.fetch()
            for unit in program.units:
                print(shlex.join([name, program.name, str(unit), *program.flags]))


if __name__ == "__main__":
    main()
