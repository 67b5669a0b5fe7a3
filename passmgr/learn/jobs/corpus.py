"""The logs that a command works on."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from passmgr.core.support.errors import PassmgrError
from passmgr.cost.weighting import Weighting
from passmgr.driver.files import LOG_SUFFIX
from passmgr.learn import training_log
from passmgr.log.format import FunctionEntry
from passmgr.log.reader import LogReader


@dataclass(frozen=True)
class LogFile:
    path: Path  # absolute, for the workers
    digest: str
    triple: str


@dataclass(frozen=True)
class Subject:
    """One function in one stage."""

    log: LogFile
    entry: FunctionEntry
    size: int  # of its snapshot, as a guess at the work
    entry_count: int | None = None

    @property
    def function(self) -> tuple[LogFile, str]:
        return self.log, self.entry.name


@dataclass(frozen=True)
class Corpus:
    subjects: tuple[Subject, ...]
    training_logs: tuple[Path, ...]

    @property
    def logs(self) -> list[LogFile]:
        return list(dict.fromkeys(subject.log for subject in self.subjects))

    @property
    def triples(self) -> list[str]:
        return sorted({log.triple for log in self.logs})

    @property
    def weighting(self) -> Weighting:
        return Weighting(subject.entry_count for subject in self.subjects)

    def by_function(self) -> Corpus:
        """With one stage to stand for each function, since LLVM's greedy has no stages."""
        last = {subject.function: subject for subject in self.subjects}
        return Corpus(tuple(last.values()), self.training_logs)


_CHUNK: Final = 1 << 20


def read_corpus(paths: Sequence[Path]) -> Corpus:
    """Each path is a log, or a folder that is searched to any depth."""
    files = list({file.resolve(): file for path in paths for file in _files_in(path)}.values())
    training = tuple(file for file in files if file.suffix == training_log.SUFFIX)
    subjects = tuple(each for file in files if file not in training for each in _subjects(file))
    if not subjects:
        raise PassmgrError(
            f"there is no recorded function in {', '.join(map(str, paths))}."
            f" Make logs with `passmgr run FILE --record NAME{LOG_SUFFIX}`."
        )
    return Corpus(subjects, training)


def digest_of(path: Path) -> str:
    state = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            state.update(chunk)
    return state.hexdigest()


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    suffixes = (LOG_SUFFIX, training_log.SUFFIX)
    return sorted(each for each in path.rglob("*") if each.suffix in suffixes and not each.is_dir())


def _subjects(path: Path) -> Iterator[Subject]:
    with LogReader(path) as reader:
        reader.require_whole("`passmgr log extract` makes a log of what is whole.")
        log = LogFile(path.resolve(), digest_of(path), reader.header.triple)
        for recorded, entry in zip(reader.functions(), reader.entries, strict=True):
            yield Subject(log, entry, len(recorded.snapshot_bytes), recorded.entry_count)
