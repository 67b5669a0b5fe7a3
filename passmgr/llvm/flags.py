"""Sorts a user's clang flags by the step that needs them.

A compile has two steps: source to bitcode, and bitcode to object. The first gets every flag. The
second gets, and a log keeps, all but those known to be of no use there, so that an unknown flag is
never lost. A log is trusted only with those that are known to touch no file.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from passmgr.core.errors import UsageError
from passmgr.llvm import flag_tables as tables

Flag = tuple[str, ...]  # an option, with its value if that is a word of its own


@dataclass(frozen=True)
class ClangFlags:
    flags: tuple[Flag, ...]

    @classmethod
    def of_user(cls, words: Sequence[str]) -> ClangFlags:
        """The user's flags after the defaults, or an error if one cannot be honoured."""
        flags = [flag for flag in _grouped(words) if flag != ("-c",)]
        for flag in flags:
            _refuse_if_unusable(flag)
        return cls((("-O2",), ("-fPIC",), *flags))

    @classmethod
    def of_command(cls, words: Sequence[str]) -> ClangFlags:
        """The flags of a whole clang command line, without its inputs, output and action."""
        options = words[: words.index("--")] if "--" in words else words
        flags = [flag for flag in _grouped(options) if not _matches(flag, tables.FILES_AND_ACTION)]
        for flag in flags:
            _refuse_if_unusable(flag)
        return cls(tuple(flags))

    @classmethod
    def of_log(cls, words: Sequence[str]) -> ClangFlags:
        return cls(tuple(_grouped(words)))

    @property
    def triple(self) -> str | None:
        return self.last(r"(?:--target=|-target )(.*)")

    @property
    def level(self) -> str:
        """What follows the last -O. As in clang, a bare one means 1, and none at all 0."""
        level = self.last(r"(?:-O|--optimize=?)(\d*|[gsz]|fast)")
        return "0" if level is None else level or "1"

    def last(self, pattern: str) -> str | None:
        """The first group of the pattern in the last flag that matches it."""
        matches = (re.fullmatch(pattern, " ".join(flag)) for flag in reversed(self.flags))
        return next((match.group(1) for match in matches if match), None)

    def words(self) -> list[str]:
        return _words(self.flags)

    def for_code_generation(self) -> ClangFlags:
        unneeded = (tables.FRONT_END_ONLY, tables.DIAGNOSTIC)
        return ClangFlags(tuple(flag for flag in self.flags if not _matches(flag, *unneeded)))

    def diagnostic_words(self) -> list[str]:
        """Those that only choose warnings, which code generation can give too."""
        return _words(flag for flag in self.flags if _matches(flag, tables.DIAGNOSTIC))

    def untrusted(self) -> list[str]:
        return [" ".join(flag) for flag in self.flags if not _matches(flag, tables.HARMLESS)]

    def for_llc(self) -> list[str]:
        """The same for llc, which reads .mir files."""
        words = [f"-O{self.level if self.level in ('0', '1', '3') else '2'}"]
        model = "pic" if self.last(r"-f(no-|)(?:pic|pie|PIC|PIE)") == "" else "static"
        words.append(f"-relocation-model={model}")
        if cpu := self.last(r"-mcpu=(.*)"):
            words.append(f"-mcpu={cpu}")
        for flag in self.flags:
            if flag[0] == "-mllvm":
                words.append(flag[1])
            elif not _matches(flag, tables.TRANSLATED_FOR_LLC):
                raise UsageError(
                    f"'{' '.join(flag)}' is a flag of clang, but llc compiles a .mir file."
                    " Pass llc's own flags as `-mllvm FLAG`."
                )
        return words


def _grouped(words: Sequence[str]) -> list[Flag]:
    flags: list[Flag] = []
    rest = iter(words)
    for word in rest:
        if word.startswith(("-mllvm=", "-Xclang=")):
            flags.append(tuple(word.split("=", 1)))
        elif word not in tables.TAKES_A_VALUE:
            flags.append((word,))
        elif (value := next(rest, None)) is None:
            raise UsageError(f"clang's flag '{word}' needs a value.")
        elif flags and word == "-Xclang" and _awaits_value(flags[-1]):
            flags[-1] += (word, value)
        else:
            flags.append((word, value))
    return flags


def _awaits_value(flag: Flag) -> bool:
    return len(flag) == 2 and flag[0] == "-Xclang" and flag[1] in tables.CC1_TAKES_A_VALUE


def _refuse_if_unusable(flag: Flag) -> None:
    for pattern, reason in tables.REFUSED.items():
        if _matches(flag, pattern):
            raise UsageError(f"cannot pass '{' '.join(flag)}' to clang: {reason}")


def _matches(flag: Flag, *patterns: str) -> bool:
    return any(re.fullmatch(pattern, " ".join(flag), re.DOTALL) for pattern in patterns)


def _words(flags: Iterable[Flag]) -> list[str]:
    return [word for flag in flags for word in flag]
