"""Finds the examples in a page of the manual."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

_BLOCK = re.compile(
    r"(?P<excused>^<!-- not run: .+ -->\n+)?"
    r"(?:^```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```"
    r"|(?<=\n\n)(?P<indented>(?:    .*\n)+))",
    re.MULTILINE,
)
_STARTS_A_COMMAND = re.compile(r"passmgr|PASSMGR_|make |cmake |llc |clang |python |\./")


@dataclass(frozen=True)
class Example:
    language: str  # "sh" for one command, or "python" or "yaml"
    text: str
    output: str | None = None  # as the page shows it


def examples_in(page: str) -> Iterator[Example]:
    """In order. A block after a comment `<!-- not run: WHY -->` is left out."""
    for block in _BLOCK.finditer(page):
        text = block["fenced"] or textwrap.dedent(block["indented"] or "")
        if block["excused"]:
            continue
        if text.startswith("$ "):
            yield from _session(text)
        elif block["language"] in ("python", "yaml"):
            yield Example(block["language"], text)
        elif block["language"] == "sh" or (block["indented"] and _STARTS_A_COMMAND.match(text)):
            # A command goes on over indented lines, and to the end of its loop.
            for command in re.findall(r"^[^#\s].*(?:\n(?:[ \t]|done\b|fi\b).*)*", text, re.M):
                yield Example("sh", command)


def _session(text: str) -> Iterator[Example]:
    for command, output in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
        yield Example("sh", command, output)


def shows(shown: str, actual: str) -> bool:
    """A page may wrap lines, and put a line of `...` for what it leaves out."""
    parts = re.split(r"(?m)^\s*\.\.\.$", shown)
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in parts)
    return re.fullmatch(pattern, " ".join(actual.split())) is not None
