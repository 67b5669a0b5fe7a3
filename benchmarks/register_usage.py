"""Compares the overflow that `passmgr reg-usage` predicts with the spills that allocation makes.

Each loop of drivers/vector_loops.c is vectorised at a forced width and not interleaved. Then all
are compiled as LLVM chooses, with and without the cap on their width.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.support.arguments import common_parser, passmgr_from, work_folder
from benchmarks.support.commands import run
from benchmarks.support.compilers import Passmgr
from benchmarks.support.toolchain import AARCH64

LOOPS = Path(__file__).with_name("drivers") / "vector_loops.c"
FORCED = [(4, False), (8, False), (16, False), (32, False), (4, True), (8, True), (16, True)]
SVE = "-march=armv8.2-a+sve"
KEEP_NAMES = "-fno-discard-value-names"  # the assembly then says which block is `vector.body`


def vector_loop_spills(assembly: str) -> dict[str, int]:
    """The spills and reloads in the first vectorised loop of each function that has one."""
    spills = {}
    for name, code in re.findall(r"^(\w+):.*?// @\1$(.*?)^\.Lfunc_end", assembly, re.M | re.S):
        body = r"^(\.LBB\w+): +// %vector\.body\n(.*?)^\t(?:b\.\w+|[ct]bn?z)\t[^\n]*\1$"
        if loop := re.search(body, code, re.M | re.S):
            spills[name] = len(re.findall(r"// .*(?:Spill|Reload)", loop[2]))
    return spills


def _spills(passmgr: Passmgr, flags: Sequence[str], folder: Path) -> dict[str, int]:
    run(passmgr.command(LOOPS, folder / "loops.s", [KEEP_NAMES, *flags]))
    return vector_loop_spills((folder / "loops.s").read_text())


def _overflows(passmgr: Passmgr, lanes: int, scalable: bool) -> dict[str, bool]:
    command = [passmgr.executable, "reg-usage", str(LOOPS), "--json", "--vf", str(lanes)]
    command += ["--target", AARCH64.triple, "--llvm", str(passmgr.llvm), "--", *[SVE] * scalable]
    loops = json.loads(run(command).stdout)["loops"]
    return {loop["function"]: not loop["factors"][scalable]["fits"] for loop in loops}


def _compare_predictions(passmgr: Passmgr, folder: Path) -> None:
    print("factor       loops  both  neither  only predicted  only spilled")
    for lanes, scalable in FORCED:
        options = [f"-force-vector-width={lanes}", "-force-vector-interleave=1"]
        options += ["-enable-epilogue-vectorization=false"]
        options += ["-scalable-vectorization=preferred"] * scalable
        flags = [*[SVE] * scalable, *(word for option in options for word in ("-mllvm", option))]
        predicted, spills = _overflows(passmgr, lanes, scalable), _spills(passmgr, flags, folder)
        cases = Counter((predicted[name], count > 0) for name, count in spills.items())
        print(
            f"{'vscale x ' * scalable + str(lanes):11} {len(spills):6} {cases[True, True]:5}"
            f" {cases[False, False]:8} {cases[True, False]:15} {cases[False, True]:13}"
        )


def _compare_caps(passmgr: Passmgr, folder: Path) -> None:
    capping = passmgr.with_options("-p", "aarch64-cap-width")
    for unit, flags in (("NEON", []), ("SVE", [SVE])):
        before, after = _spills(passmgr, flags, folder), _spills(capping, flags, folder)
        for name in sorted(before.keys() | after.keys()):
            old, new = (spills.get(name, "not vectorised") for spills in (before, after))
            if old or new:
                print(f"{unit} {name}: spills and reloads {old}, with the cap {new}")


def main() -> None:
    arguments = common_parser("benchmarks.register_usage", __doc__).parse_args()
    passmgr = passmgr_from(arguments, AARCH64)
    with work_folder(None) as folder:
        _compare_predictions(passmgr, folder)
        _compare_caps(passmgr, folder)


if __name__ == "__main__":
    main()
