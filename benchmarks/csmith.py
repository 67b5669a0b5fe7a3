"""Checks passmgr on random Csmith programs.

Each must pass the machine verifier, print stock clang's checksum, and replay to the same bytes.
A program that is too slow or crashes under stock clang is replaced by the next seed.
"""

from __future__ import annotations

import itertools
import shutil
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.arguments import common_parser, passmgr_from, positive
from benchmarks.bench import require_same_output
from benchmarks.commands import BenchmarkError, run
from benchmarks.compilers import Passmgr, Stock
from benchmarks.random_flags import random_flags
from benchmarks.stand_in import StandIn
from benchmarks.toolchain import TARGETS

HEADERS = Path("/usr/include/csmith")
FLAGS = ("-w", f"-I{HEADERS}")
# Nearly all that end at all do so within milliseconds.
STOCK_RUN_LIMIT = 1.0
RUN_LIMIT = 20.0
COMPILE_LIMIT = 300.0


@dataclass(frozen=True)
class Outcome:
    seed: int
    failure: str | None
    random_flags: tuple[str, ...] = ()


def compare(
    seed: int, stock: Stock, passmgr: Passmgr, folder: Path, vary_flags: bool = False
) -> Outcome | None:
    """None if stock clang's build gives no checksum in time."""
    varied = random_flags(seed, stock.target) if vary_flags else ()
    flags = (*FLAGS, *varied)
    source = folder / "random.c"
    run(["csmith", "--seed", str(seed), "--output", source], cwd=folder, time_limit=COMPILE_LIMIT)
    reference = stock.link(stock.compile([source], flags, folder / "stock", COMPILE_LIMIT))
    try:
        expected = run(stock.target.command(reference), time_limit=STOCK_RUN_LIMIT).stdout
    except BenchmarkError:  # too slow, or it crashes
        return None
    try:
        objects = passmgr.compile([source], flags, folder / "passmgr", COMPILE_LIMIT)
        finished = run(passmgr.target.command(passmgr.link(objects)), time_limit=RUN_LIMIT)
        require_same_output(finished.stdout, expected)
        passmgr.require_same_replay(objects, COMPILE_LIMIT)
    except BenchmarkError as error:
        return Outcome(seed, str(error), varied)
    return Outcome(seed, None, varied)


def compare_many(
    stock: Stock,
    passmgr: Passmgr,
    first_seed: int,
    count: int,
    keep_in: Path,
    jobs: int = 1,
    vary_flags: bool = False,
) -> Iterator[Outcome]:
    """Exactly `count` outcomes. The files of each failure are kept."""
    seeds = itertools.count(first_seed)

    def compare_next(_: int) -> Outcome:
        while True:
            with tempfile.TemporaryDirectory(prefix="passmgr-csmith-") as folder:
                outcome = compare(next(seeds), stock, passmgr, Path(folder), vary_flags)
                if outcome is None:
                    continue
                if outcome.failure:
                    kept = keep_in / f"{stock.target.name}-{outcome.seed}"
                    shutil.copytree(folder, kept, dirs_exist_ok=True)
                    (kept / "failure.txt").write_text(outcome.failure)
                return outcome

    with ThreadPoolExecutor(jobs) as pool:
        yield from pool.map(compare_next, range(count))


def main() -> int:
    parser = common_parser("benchmarks.csmith", __doc__)
    parser.add_argument("--target", choices=TARGETS, default="x86_64")
    parser.add_argument("--count", type=positive, default=300, help="programs to compare")
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument(
        "--keep", type=Path, default=Path("build/csmith"), help="where failing cases go"
    )
    parser.add_argument(
        "--random-flags",
        action="store_true",
        help="compile with passmgr-cc, each program at a random -O level and with target flags",
    )
    arguments = parser.parse_args()
    if arguments.random_flags and arguments.options:
        parser.error("--random-flags compiles with passmgr-cc, which takes no --options")
    target = TARGETS[arguments.target]
    stock, passmgr = Stock(arguments.llvm, target), passmgr_from(arguments, target).verifying()
    if arguments.random_flags:
        passmgr = StandIn(arguments.llvm, target, arguments.passmgr).verifying()
    failed = 0
    for outcome in compare_many(
        *(stock, passmgr, arguments.seed, arguments.count, arguments.keep),
        jobs=arguments.jobs,
        vary_flags=arguments.random_flags,
    ):
        case = " ".join((f"seed {outcome.seed}", *outcome.random_flags))
        print(f"{case}: {outcome.failure or 'ok'}", flush=True)
        failed += outcome.failure is not None
    if failed:
        print(f"The failing cases are in {arguments.keep}.")
    print(f"{arguments.count - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
