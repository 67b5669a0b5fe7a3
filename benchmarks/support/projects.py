"""Real projects with their own build systems and tests, unmodified and at pinned versions."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.corpus import LUA_FOLDER
from benchmarks.support import sources
from benchmarks.support.commands import BenchmarkError, run


@dataclass(frozen=True)
class Project:
    """Its shell commands run in the unpacked folder, with $CC and $CXX set."""

    name: str
    unpack: Callable[[Path], None]  # makes the folder
    build: str
    test: str


_JQ = sources.SourceArchive(
    "jq", "1.8.0", "53141eebca4bf8b4f2da5e44271a8a3694220dfd22d2b4b2cfb4816b2b6c9057"
)
_GOOGLETEST_VERSION = "1.12.1-0.2"  # Debian 12's
_GOOGLETEST_SHA256 = "927be72067517da503b6538026d451455c9e860f5dbfe237f792543db7d5a928"
# All of its tests take many minutes to build. These have exceptions, threads and death tests.
_GOOGLETEST_TESTS = (
    "googletest-death-test-test",
    "googletest-filepath-test",
    "googletest-listener-test",
    "googletest-message-test",
    "googletest-options-test",
    "googletest-port-test",
    "gtest_stress_test",
    "gtest_throw_on_failure_ex_test",
)


def _unpack_lua(folder: Path) -> None:
    sources.LUPA.fetch()
    shutil.copytree(LUA_FOLDER, folder)


def _unpack_jq(folder: Path) -> None:
    _JQ.fetch()
    folder.mkdir()
    archive = _JQ.folder / "deps" / "jq-1.7.1.tar.gz"
    run(["tar", "--extract", "--no-same-owner", "--strip-components=1", "-f", archive], cwd=folder)


def _unpack_googletest(folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        run(["apt-get", "download", f"googletest={_GOOGLETEST_VERSION}"], cwd=Path(scratch))
        (package,) = Path(scratch).iterdir()
        digest = hashlib.sha256(package.read_bytes()).hexdigest()
        if digest != _GOOGLETEST_SHA256:
            raise BenchmarkError(f"{package.name} has SHA-256 {digest}, not {_GOOGLETEST_SHA256}")
        run(["dpkg-deb", "--extract", package, scratch])
        Path(scratch, "usr/src/googletest").rename(folder)


LUA = Project(
    "lua",
    _unpack_lua,
    build='make -j2 CC="$CC"',
    test="cd testes && ../lua -e_U=true all.lua | grep 'final OK'",
)


def _googletest(name: str, library: str, tests: Sequence[str]) -> Project:
    return Project(
        name,
        _unpack_googletest,
        build="cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -Dgtest_build_tests=ON"
        f" && ninja -C build -j2 {library} {' '.join(tests)}",
        test=f"ctest --test-dir build --no-tests=error -R '^({'|'.join(tests)})$'",
    )


GOOGLETEST = _googletest("googletest", "gmock", _GOOGLETEST_TESTS)
# Under LTO each test compiles the library again.
GOOGLETEST_PART = _googletest("googletest-part", "gtest", _GOOGLETEST_TESTS[::7])
JQ = Project(
    "jq",
    _unpack_jq,
    # Its tests would use an installed valgrind, and Debian 12's fails on clang's DWARF 5.
    build="./configure --with-oniguruma=builtin --disable-docs --disable-valgrind && make -j2",
    test="make -j2 check",
)

PROJECTS = {project.name: project for project in (LUA, GOOGLETEST, JQ)}
