"""Builds random programs under the default and under unruly advisors.

Each must print what stock clang's build prints. One that stock clang cannot build, or whose stock
build is too slow or crashes, is replaced by the next seed.
"""

from __future__ import annotations

import sys
from pathlib import Path

from benchmarks.differential.harness import Harness
from benchmarks.differential.machines import MACHINES
from benchmarks.support.arguments import common_parser, names_among, positive, work_folder
from benchmarks.support.commands import BenchmarkError

_COUNTS = {"x86_64": 1000, "aarch64": 1000}
_RUNNING, _VERIFIED = 100, 30


def main() -> int:
    parser = common_parser("benchmarks.differential", __doc__)
    parser.add_argument("--targets", type=names_among(MACHINES), default=list(MACHINES))
    parser.add_argument("--count", type=positive, help="programs for each target")
    parser.add_argument("--allocator", choices=("passmgr", "llvm"), default="passmgr")
    parser.add_argument("--seed", type=int, default=2, help="the first seed")
    parser.add_argument(
        "--keep", type=Path, default=Path("build/differential"), help="where failing cases go"
    )
    arguments = parser.parse_args()
    if arguments.options:
        parser.error("this compiles with passmgr-cc, which takes no --options")
    passed = failed = 0
    for name in arguments.targets:
        usual = _COUNTS.get(name, _RUNNING if MACHINES[name].runs else _VERIFIED)
        count, outcomes = arguments.count or usual, []
        with work_folder(None) as folder:
            harness = Harness(name, arguments.llvm, arguments.passmgr, folder, arguments.allocator)
            for each in harness.compare_many(arguments.seed, count, arguments.keep, arguments.jobs):
                outcomes.append(each)
                if each.failure:
                    print(f"{name}, seed {each.seed}: {each.failure[:2000]}", flush=True)
        good = [each for each in outcomes if not each.failure]
        verified = sum(each.is_verified for each in good)
        did = "run right" if MACHINES[name].runs else "compile"
        wrong = sum(each.stock_is_wrong for each in good)
        line = f"{name}: {len(good)} of {count} {did}, {verified} under the verifier"
        line += f"; stock clang gets {wrong} of them wrong" if wrong else ""
        line += f"; {len(harness.exported)} also from a pack" if harness.exported else ""
        if harness.both_wrong:
            line += f"; replaced, as both get them wrong: seeds {sorted(harness.both_wrong)}"
        if harness.endless:
            line += f"; replaced, as they never end at -O0: seeds {sorted(harness.endless)}"
        print(line, flush=True)
        passed, failed = passed + len(good), failed + count - len(good)
    if failed:
        print(f"The failing cases are in {arguments.keep}.")
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
