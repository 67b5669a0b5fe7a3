"""The files of flags with which clang and lld load an export."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from passmgr.llvm.jobs import response_file
from passmgr.log.format import digest

_OWN_FOLDER: Final = "<CFGDIR>"  # only a configuration file can name it, and so be moved


@dataclass(frozen=True)
class Loading:
    """Files are given by their names in the export's folder."""

    loader: str
    plugin: str
    pack: str  # empty for a model
    is_strict: bool

    @property
    def kind(self) -> str:
        return "pack" if self.pack else "model"

    @property
    def _stamp(self) -> str:
        """A header without code, which differs for each export."""
        return f"passmgr-{self.kind}.h"

    def files(self, folder: Path) -> dict[str, bytes]:
        # ccache reads a response file but not a configuration file. It does read the headers.
        # This one is searched for, since -include cannot take a path that has a quote.
        including = ["-idirafter", _OWN_FOLDER, f"--no-system-header-prefix={self._stamp}"]
        stamped = _each_after("-Xclang", [*including, "-include", self._stamp])
        version = digest(repr(self).encode())[:12]
        return {
            "link.cfg": _quiet([*self._for_lto(_OWN_FOLDER), *stamped]),
            "clang.cfg": _quiet([*self._for_compile(_OWN_FOLDER), *stamped]),
            "link-flags": _quiet(self._for_lto(str(folder))),
            "flags": _quiet(self._for_compile(str(folder))),
            # Last, so that what was compiled with the earlier flags is older.
            self._stamp: f'#line 1 "<passmgr-export-{version}>"\n'.encode(),
        }

    def _for_compile(self, place: str, *uses: str) -> list[str]:
        # A build tool sees the same command after a new export, so it needs a file that changes.
        dependency = ["-Xclang", f"-fdepfile-entry={place}/{self._stamp}"]
        marking = f"-fpass-plugin={place}/{self.plugin}"  # see reach.h
        return [*self._for_code_generation(place, *uses), marking, *dependency]

    def _for_code_generation(self, place: str, *uses: str) -> list[str]:
        # configure's probes are in no pack, so -Werror must not make them fail.
        flags = [f"-fplugin={place}/{self.loader}", "-Wno-error=backend-plugin"]
        # A plain -mllvm would reach the assembler too.
        return flags + _each_after("-Xclang", _each_after("-mllvm", self._options(place, *uses)))

    def _for_lto(self, place: str) -> list[str]:
        """Code may come from the compile, from lld, or from the clang of a ThinLTO distributor."""
        own = [f"-load={place}/{self.loader}", *self._options(place, "in-linker")]
        words = [f"-mllvm={each}" for each in own]
        words += [f"--thinlto-remote-compiler-arg={w}" for w in self._for_code_generation(place)]
        return [
            *self._for_compile(place, "linked"),
            "-fuse-ld=lld",
            *_each_after("-Xlinker", words),
        ]

    def _options(self, place: str, *uses: str) -> list[str]:
        options = [f"-passmgr-pack={place}/{self.pack}"] if self.pack else []
        all_uses = [*uses, "strict"] if self.is_strict else uses
        return options + [f"-passmgr-{self.kind}-use={each}" for each in all_uses]


def _each_after(flag: str, words: Iterable[str]) -> list[str]:
    return [each for word in words for each in (flag, word)]


def _quiet(flags: list[str]) -> bytes:
    """A build passes its flags to calls that generate no code too, perhaps with -Werror."""
    return response_file(["--start-no-unused-arguments", *flags, "--end-no-unused-arguments"])
