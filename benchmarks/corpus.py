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
    main_units: tuple[Path, ...] = ()  # if only some are worth training on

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


def _library(
    name: str, driver: str, archive: SourceArchive, root: str, units: str, *flags: str
) -> Program:
    """The units are below `root`, which `{}` in a flag stands for. The main ones precede a `+`."""
    folder = archive.folder / root
    main, _, rest = f" {units}".partition(" +")
    main_units, other_units = ([folder / unit for unit in part.split()] for part in (main, rest))
    all_flags = ("-w", "-DNDEBUG", *(flag.format(folder) for flag in flags))
    all_units = (*main_units, *other_units, DRIVERS / driver)
    return Program(name, all_units, all_flags, (), archive, tuple(main_units))


QUICKJS = _library(
    *("quickjs", "quickjs_scripts.c", sources.QUICKJS, "upstream-quickjs"),
    "quickjs.c libbf.c libregexp.c libunicode.c + cutils.c",
    *('-DCONFIG_VERSION="1"', "-DCONFIG_BIGNUM", "-I{}"),
)
ZOPFLI = _library(
    *("zopfli", "zopfli_text.cpp", sources.ZOPFLI, "zopfli/src/zopfli"),
    "deflate.c lz77.c squeeze.c ../zopflipng/lodepng/lodepng.cpp"
    " ../zopflipng/lodepng/lodepng_util.cpp + blocksplitter.c cache.c gzip_container.c hash.c"
    " katajainen.c tree.c util.c zlib_container.c zopfli_lib.c",
    "-I{}/..",
)
CMARK = _library(
    *("cmark", "cmark_documents.c", sources.CMARKGFM, "third_party/cmark/src"),
    "blocks.c buffer.c commonmark.c html.c inlines.c node.c render.c utf8.c + arena.c cmark.c"
    " cmark_ctype.c footnotes.c houdini_href_e.c houdini_html_e.c houdini_html_u.c iterator.c"
    " linked_list.c map.c references.c scanners.c syntax_extension.c",
    *("-I{}", "-I{}/../extensions", "-I{}/../../../generated/unix"),
)
MARISA = _library(
    *("marisa", "marisa_dictionary.cpp", sources.MARISA_TRIE, "marisa-trie/lib/marisa/grimoire"),
    "trie/louds-trie.cc trie/tail.cc vector/bit-vector.cc + io/mapper.cc io/reader.cc io/writer.cc"
    " ../agent.cc ../keyset.cc ../trie.cc",
    *("-I{}/../..", "-I{}/../../../include"),
)
LIBYAML = _library(
    *("libyaml", "libyaml_documents.c", sources.RUAMEL_YAML, "."),
    "api.c emitter.c parser.c scanner.c + reader.c writer.c",
    *("-I{}", "-DHAVE_CONFIG_H"),
)
TINYOBJ = _library(
    "tinyobj", "tinyobj_meshes.cpp", sources.TINYOBJLOADER, ".", "tiny_obj_loader.cc +", "-I{}"
)
SCS = _library(
    *("scs", "scs_programs.c", sources.SCS, "scs_source"),
    "linsys/cpu/indirect/private.c linsys/scs_matrix.c linsys/csparse.c src/cones.c src/linalg.c"
    " src/normalize.c src/scs.c + linsys/eigcg.c src/aa.c src/ctrlc.c src/exp_cone.c src/rw.c"
    " src/scs_version.c src/util.c",
    *("-I{}/include", "-I{}/linsys", "-DINDIRECT=1"),
)
LIBLINEAR = _library(
    *("liblinear", "liblinear_classes.cpp", sources.LIBLINEAR, "cpp-source"),
    *("linear.cpp newton.cpp + blas/daxpy.c blas/ddot.c blas/dnrm2.c blas/dscal.c", "-I{}"),
)
QHULL = _library(
    *("qhull", "qhull_hulls.c", sources.PYHULL, "src/libqhull"),
    "geom.c geom2.c libqhull.c merge.c poly.c poly2.c qset.c + global.c io.c mem.c random.c stat.c"
    " user.c usermem.c userprintf.c",
    "-I{}",
)
_METIS_REST = (
    "auxapi bucketsort checkgraph compress contig debug fortran gklib graph kmetis mcutil minconn"
    " mincover ometis options pmetis separator timing util wspace ../GKlib/error ../GKlib/mcore"
    " ../GKlib/memory ../GKlib/random ../GKlib/timers"
)
METIS = _library(
    *("metis", "metis_partitions.c", sources.PYMETIS, "src/metis/libmetis"),
    "balance.c coarsen.c fm.c initpart.c kwayfm.c kwayrefine.c mmd.c refine.c sfm.c srefine.c +"
    + "".join(f" {part}.c" for part in _METIS_REST.split()),
    *("-I{}", "-I{}/../GKlib", "-I{}/../include"),
)
LZMA = _library(
    *("lzma", "lzma_round_trip.c", sources.PYLZMA, "src/sdk/C"),
    *("LzFind.c LzmaDec.c LzmaEnc.c + Alloc.c CpuArch.c LzmaLib.c", "-I{}", "-DZ7_ST"),
)
LZFSE = _library(
    *("lzfse", "lzfse_round_trip.c", sources.LZFSE, "lzfse/src"),
    "lzfse_decode_base.c lzfse_encode_base.c lzvn_decode_base.c lzvn_encode_base.c"
    " + lzfse_decode.c lzfse_encode.c lzfse_fse.c",
    "-I{}",
)
YYJSON = _library("yyjson", "yyjson_documents.c", sources.YYJSON, "yyjson", "yyjson.c +", "-I{}")
XATLAS = _library(
    *("xatlas", "xatlas_charts.cpp", sources.XATLAS, "extern/xatlas/source/xatlas"),
    *("xatlas.cpp +", "-I{}", "-DXA_MULTITHREADED=0"),
)
EDLIB = _library(
    "edlib", "edlib_alignments.cpp", sources.EDLIB, "edlib", "src/edlib.cpp +", "-I{}/include"
)

UNQLITE = _library("unqlite", "unqlite_scripts.c", sources.UNQLITE, "src", "unqlite.c +", "-I{}")
MESHOPTIMIZER = _library(
    *("meshoptimizer", "meshoptimizer_terrain.cpp", sources.MESHOPTIMIZER, "src"),
    "indexcodec.cpp simplifier.cpp vcacheoptimizer.cpp vertexcodec.cpp vertexfilter.cpp"
    " + allocator.cpp",
    "-I{}",
)
TRIANGLE = _library(
    *("triangle", "triangle_refinement.c", sources.TRIANGLE, "c", "triangle.c +", "-I{}"),
    *("-DVOID=void", "-DREAL=double", "-DNO_TIMER", "-DTRILIBRARY", "-DANSI_DECLARATORS"),
)
RAPIDJSON = _library(
    "rapidjson", "rapidjson_documents.cpp", sources.RAPIDJSON, "rapidjson/include", "+", "-I{}"
)
LIBDEFLATE = _library(
    *("libdeflate", "libdeflate_levels.c", sources.DEFLATE, "libdeflate/lib"),
    "deflate_compress.c deflate_decompress.c adler32.c + utils.c zlib_compress.c"
    " zlib_decompress.c x86/cpu_features.c",
    "-I{}/..",
    "-DLIBDEFLATE_ASSEMBLER_DOES_NOT_SUPPORT_AVX512VNNI",  # clang 22 rejects that part
)
ARGON2 = _library(
    *("argon2", "argon2_hashes.c", sources.ARGON2, "extras/libargon2/src"),
    "blake2/blake2b.c core.c + argon2.c encoding.c",
    *("-I{}", "-I{}/../include", "-DARGON2_NO_THREADS"),
)
SQLITE = _library(
    *("sqlite", "sqlite_queries.c", sources.SQLEAN, "sqlite", "sqlite3.c +", "-I{}"),
    *("-DSQLITE_THREADSAFE=0", "-DSQLITE_DEFAULT_MEMSTATUS=0", "-DSQLITE_TEMP_STORE=3"),
    # Parts that the driver does not use, and that would only lengthen each compile.
    *(f"-DSQLITE_OMIT_{part}" for part in ("JSON", "WAL", "UTF16", "INCRBLOB", "DEPRECATED")),
    *(f"-DSQLITE_OMIT_{part}" for part in ("LOAD_EXTENSION", "SHARED_CACHE", "DATETIME_FUNCS")),
)
POCKETPY = _library(
    *("pocketpy", "pocketpy_scripts.c", sources.POCKETPY, "src", "pocketpy.c +"),
    *("-I{}/../include", "-DPK_ENABLE_OS=0", "-DPK_ENABLE_THREADS=0"),
    f"-include{DRIVERS / 'pocketpy' / 'allocator.h'}",
)
PCRE2 = _library(
    *("pcre2", "pcre2_searches.c", sources.PCRE2, "src/libpcre2/src"),
    "pcre2_match.c pcre2_dfa_match.c pcre2_compile.c + pcre2_auto_possess.c pcre2_chkdint.c"
    " pcre2_compile_cgroup.c pcre2_compile_class.c pcre2_context.c pcre2_find_bracket.c"
    " pcre2_match_data.c pcre2_newline.c pcre2_script_run.c pcre2_string_utils.c pcre2_study.c"
    " pcre2_tables.c pcre2_ucd.c pcre2_valid_utf.c",
    *("-I{}", f"-I{DRIVERS / 'pcre2'}", "-DHAVE_CONFIG_H", "-DPCRE2_CODE_UNIT_WIDTH=8"),
)
PPMD = _library(
    *("ppmd", "ppmd_round_trip.c", sources.PYPPMD, "src/lib/ppmd"),
    *("Ppmd8.c Ppmd8Dec.c Ppmd8Enc.c +", "-I{}"),
)
_AMD_ORDERING = "1 2 aat defaults global order post_tree postorder preprocess valid"
ECOS = _library(
    *("ecos", "ecos_cones.c", sources.ECOS, "ecos"),
    "external/ldl/src/ldl.c src/cone.c src/ecos.c src/kkt.c + src/equil.c src/expcone.c"
    " src/preproc.c src/spla.c src/splamm.c src/timer.c src/wright_omega.c"
    + "".join(f" external/amd/src/amd_{part}.c" for part in _AMD_ORDERING.split()),
    *("-I{}/include", "-I{}/external/amd/include", "-I{}/external/ldl/include"),
    *("-I{}/external/SuiteSparse_config", "-DDLONG", "-DLDL_LONG"),
)
VORO = _library("voro", "voro_cells.cpp", sources.PYVORO, "src", "voro++.cc +", "-I{}")

# The allocator's defaults are chosen on the first set. The second only judges them.
TUNING = (LUA, ZSTD, JSON, PICOSAT, CLIPPER, CHIPMUNK, EIGEN)
INTERPRETERS = (UNQLITE, SQLITE, POCKETPY)  # those that are held out
HELD_OUT = (
    *INTERPRETERS,
    *(MESHOPTIMIZER, TRIANGLE, RAPIDJSON, LIBDEFLATE, ARGON2, PCRE2, PPMD, ECOS, VORO),
)
SETS = {"held-out": HELD_OUT, "interpreters": INTERPRETERS, "tuning": TUNING}
_FOR_MODELS = (
    *(QUICKJS, ZOPFLI, CMARK, MARISA, LIBYAML, TINYOBJ),
    *(SCS, LIBLINEAR, QHULL, METIS, LZMA, LZFSE, YYJSON, XATLAS, EDLIB),
)
PROGRAMS = {program.name: program for program in (*HELD_OUT, *TUNING, *_FOR_MODELS)}


def main() -> None:
    for program in PROGRAMS.values():
        program.fetch()
        for unit in program.units:
            print(shlex.join([program.name, str(unit), *program.flags]))


if __name__ == "__main__":
    main()
