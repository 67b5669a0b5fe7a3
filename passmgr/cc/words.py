"""The flags of a command line that code generation needs again, and that a log keeps."""

from __future__ import annotations

import codecs
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from passmgr.cc.jobs import Job, Plan
from passmgr.core.errors import UsageError
from passmgr.llvm.flags import ClangFlags, Flag

_MAX_NESTING: Final = 16
# As in clang, a backslash escapes in single quotes too, and a quote may stay open.
_QUOTED: Final = r""""(?:\\.|[^"])*"?|'(?:\\.|[^'])*'?"""
_WORD: Final = rf"(?s)(?:\\.|{_QUOTED}|[^ \t\r\n])+"


@dataclass(frozen=True)
class _JobFlags(ClangFlags):
    unrecorded: tuple[str, ...] = ()

    def diagnostic_words(self) -> list[str]:
        """These reach this run's code generator and no log, so a replay writes no further file."""
        return [*super().diagnostic_words(), *self.unrecorded]


def flags_of(words: list[str]) -> ClangFlags:
    if os.environ.get("CCC_OVERRIDE_OPTIONS"):
        raise UsageError("passmgr must see each flag. Unset CCC_OVERRIDE_OPTIONS.")
    return ClangFlags.of_command(_expanded(words, _MAX_NESTING))


def flags_for(job: Job, plan: Plan, flags: ClangFlags) -> ClangFlags:
    """With the names that the driver has chosen for what code generation writes besides."""
    recorded: list[Flag] = []
    # Code generation goes through the driver again, which has already given its warnings.
    unrecorded = [f"-Wno-{name}" for name in re.findall(r"\[-W([\w+-]+)", plan.messages)]
    if name := job.value_of("-split-dwarf-file"):  # the object holds it
        recorded.append(_to_compiler("-split-dwarf-file", name))
    if job.value_of("-split-dwarf-output"):
        recorded.append(_to_compiler("-split-dwarf-output", os.devnull))
    for option in ("-split-dwarf-output", "-stack-usage-file"):
        if path := job.value_of(option):
            unrecorded += _to_compiler(option, job.located(path))
    return _JobFlags((*flags.flags, *recorded), tuple(unrecorded))


def database_of(words: list[str]) -> str | None:
    """The file that -MJ names."""
    return ClangFlags.of_log(_expanded(words, _MAX_NESTING)).last(r"-MJ ?(.+)")


def _to_compiler(option: str, value: str) -> Flag:
    return "-Xclang", option, "-Xclang", value


def _expanded(words: list[str], levels: int) -> list[str]:
    """With the words of each response file in its place."""
    expanded: list[str] = []
    for word in words:
        if not word.startswith("@") or not os.path.exists(word[1:]):
            expanded.append(word)
        elif not os.path.isfile(word[1:]):
            raise UsageError(f"{word[1:]}: a response file is read twice, so it cannot be a pipe.")
        elif not levels:
            raise UsageError(f"{word[1:]}: response files are nested over {_MAX_NESTING} deep.")
        else:
            expanded += _expanded(_words_in(Path(word[1:]).read_bytes()), levels - 1)
    return expanded


def _words_in(content: bytes) -> list[str]:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16").encode()
    text = os.fsdecode(content.removeprefix(codecs.BOM_UTF8))
    return [re.sub(rf"(?s)\\.|{_QUOTED}", _unquoted, word) for word in re.findall(_WORD, text)]


def _unquoted(part: re.Match[str]) -> str:
    text = part.group()
    quote = "" if text[0] == "\\" else text[0]
    return re.sub(rf"(?s)\\(.)|{quote or '$'}", lambda match: match.group(1) or "", text)
