"""How passes, options and stages are named, and how a user points at one pass of a pipeline."""

from __future__ import annotations

from collections.abc import Sequence

from passmgr.core.support.errors import did_you_mean

IR_STAGES = ("ir-before-vectorize", "ir")
DEFAULT_STAGE = "regalloc"
OWN_ALLOCATOR = "passmgr"
LLVM = "llvm"  # as an allocator: its greedy, which asks the advisor
ALLOCATORS = (OWN_ALLOCATOR, LLVM)


def hyphenated(name: str) -> str:
    """The spelling under which names are compared: people type underscores for hyphens."""
    return name.replace("_", "-")


def select(selector: str, passes: Sequence[tuple[str, str]]) -> list[int]:
    """Which of the (stage, pass) pairs are meant by `pass`, `stage/pass`, or either with `,N`."""
    wanted, comma, instance = hyphenated(selector).partition(",")
    matches = [
        index
        for index, (stage, name) in enumerate(passes)
        if wanted in (hyphenated(name), hyphenated(f"{stage}/{name}"))
    ]
    if comma:
        return [index for count, index in enumerate(matches, 1) if str(count) == instance.strip()]
    return matches


def selection_problem(
    selector: str, passes: Sequence[tuple[str, str]], *, unique: bool = False
) -> str | None:
    """Why the selector means no pass, or more than the one that is needed."""
    matches = select(selector, passes)
    full_names = [f"{stage}/{name}" for stage, name in passes]
    if not matches:
        known = full_names if "/" in selector else [name for _, name in passes]
        return (
            f"the pipeline has no pass '{selector}'.{did_you_mean(selector, known)}"
            f" Its passes are: {', '.join(full_names) or 'none'}."
        )
    if unique and len(matches) > 1:
        meant = [full_names[index] for index in matches]
        choices = [
            f"'{name},{meant[: index + 1].count(name)}'" if meant.count(name) > 1 else f"'{name}'"
            for index, name in enumerate(meant)
        ]
        return f"'{selector}' runs {len(matches)} times. Say which: {' or '.join(choices)}."
    return None
