"""Edits Lua's source at random, and builds it with the pack of the unedited source."""

from __future__ import annotations

import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from random import Random

from benchmarks.corpus import LUA, LUA_FOLDER, MEASURED_SEED
from benchmarks.release.tools import Tools
from benchmarks.support.commands import BenchmarkError, run

_EDITS = 100
_FLAGS = ("-O2", "-w", f"-I{LUA_FOLDER}", *LUA.flags)
_NOT_PARTS = ("onelua", "luac", "ltests")
# Each is a pattern, and what one match of it becomes.
_CHANGES = (
    (r"(?m)^(  +.*\S) < (.*;.*)$", r"\1 <= \2"),
    (r"(?m)^(  +.*\S) == (.*)$", r"\1 != \2"),
    (r"(?m)^(  +.*\S) \+ 1\b", r"\1 + 2"),
    (r'(?m)^(  +.*[(,] ?")([a-z]+ [a-z]+)', r"\1truly \2"),
    (r"(?m)^(  +)(return\b[^;\n]*;)$", r"\1{ static volatile long n; n = n * 31 + 7; \2 }"),
    (r"(?m)^\}\n\n\n", '}\nconst char *added(int n) { return n ? "new" : "strings"; }\n'),
    (r"(?m)^\}\n\n\n", "}\n" + "\n" * 40),
)


class _Lua:
    """Built by way of assembly, in which functions can be compared."""

    def __init__(self, tools: Tools, folder: Path) -> None:
        self._tools, self._folder = tools, folder
        LUA.fetch()
        self._sources = [
            each for each in sorted(LUA_FOLDER.glob("*.c")) if each.stem not in _NOT_PARTS
        ]
        recording = os.environ | {"PASSMGR_RECORD_DIR": str(folder / "logs")}
        for name in ("first", "stock"):
            (folder / name).mkdir()
        run(
            [f"{tools.passmgr}-cc", *_FLAGS, "-S", *self._sources],
            cwd=folder / "first",
            env=recording,
        )
        run([tools.clang, *_FLAGS, "-S", *self._sources], cwd=folder / "stock")
        for name in ("first", "stock"):
            run([tools.clang, "-c", *(folder / name).glob("*.s")], cwd=folder / name)
        tools.export(folder / "pack", folder / "logs")

    def try_edit(self, number: int) -> Counter[str]:
        tally: Counter[str] = Counter()
        for attempt in count():
            place = self._folder / f"edit-{number}-{attempt}"
            place.mkdir()
            if found := self._try(Random(f"{number} {attempt}"), place):
                return tally + found
            tally["replaced"] += 1
        raise AssertionError

    def _try(self, random: Random, place: Path) -> Counter[str] | None:
        """None if the edit does not compile, or stock clang's build of it crashes or hangs."""
        original = random.choices(self._sources, [each.stat().st_size for each in self._sources])[0]
        pattern, replacement = random.choice(_CHANGES)
        text = original.read_text()
        if not (matches := list(re.finditer(pattern, text))):
            return None
        match, source = random.choice(matches), place / original.name
        source.write_text(text[: match.start()] + match.expand(replacement) + text[match.end() :])
        try:
            self._compile(source, "stock")
            expected = self._behaviour(source, "stock")
        except BenchmarkError:
            return None
        warning = self._compile(source, "first", f"@{self._folder}/pack/flags")
        if self._behaviour(source, "first") != expected:
            raise BenchmarkError(f"with the pack, {source} behaves otherwise than with stock clang")
        stock, first, new_stock, packed = (
            _functions_in(path)
            for path in (
                *(self._folder / name / f"{source.stem}.s" for name in ("stock", "first")),
                *(place / f"{name}.s" for name in ("stock", "first")),
            )
        )
        unchanged = [name for name in new_stock if new_stock[name] == stock.get(name)]
        missed = sum(map(int, re.findall(r"passmgr: (\d+) of", warning)))
        changed = len(new_stock) - len(unchanged)
        if missed > changed or any(packed[name] != first[name] for name in unchanged):
            raise BenchmarkError(f"in {source}, a function that has not changed is no match")
        return Counter(edits=1, unchanged=len(unchanged), changed=changed, missed=missed)

    def _compile(self, source: Path, name: str, *flags: str) -> str:
        """Its warnings."""
        words = [
            self._tools.clang,
            *(each for each in _FLAGS if each != "-w"),
            *flags,
            "-S",
            str(source),
        ]
        return run(
            ["sh", "-c", '"$@" 2>&1', "sh", *words, "-o", source.with_name(f"{name}.s")]
        ).stdout

    def _behaviour(self, source: Path, name: str) -> str:
        others = [each for each in (self._folder / name).glob("*.o") if each.stem != source.stem]
        program = source.with_name("lua")
        run(
            [
                self._tools.clang,
                source.with_name(f"{name}.s"),
                *sorted(others),
                "-lm",
                "-o",
                program,
            ]
        )
        # An error of Lua's own is behaviour too.
        script = 'ulimit -v 2000000; "$@" 2>&1; [ $? -le 1 ]'
        return run(
            ["sh", "-c", script, "sh", program, *LUA.arguments, MEASURED_SEED], time_limit=10
        ).stdout


def _functions_in(assembly: Path) -> dict[str, str]:
    """Without the numbers that count through the whole file."""
    text = re.sub(r"[ \t]*#.*", "", assembly.read_text())
    text = re.sub(r"(\.L(?:BB|JTI|CPI))\d+|(\.Ltmp|\.L\.str)[.\d]*", r"\1\2", text)
    return dict(re.findall(r"(?ms)^\t\.type\t(\S+),@function$(.*?)^\.Lfunc_end", text))


def check_edits(tools: Tools, folder: Path) -> None:
    with ThreadPoolExecutor(tools.jobs) as pool:
        tally = sum(pool.map(_Lua(tools, folder).try_edit, range(_EDITS)), Counter())
    print(
        f"{tally['edits']} edits behave as with stock clang ({tally['replaced']} were replaced);"
        f" in their files all {tally['unchanged']} unchanged functions match, and {tally['missed']}"
        f" of {tally['changed']} changed ones do not",
        flush=True,
    )
