"""Compiles generated shapes at a usual size and at ten times it, beside stock clang.

Prints processor time and peak memory over clang's, and greedy's time for each step that its meter
counts. A shape whose steps take longer than the others' has a walk that the meter does not see.
Each program must print what clang's does.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

from benchmarks.bench import require_same_output
from benchmarks.figures.compile_cost import compile_costs
from benchmarks.support.arguments import (
    common_parser,
    names_among,
    passmgr_from,
    positive,
    work_folder,
)
from benchmarks.support.commands import BenchmarkError, run
from benchmarks.support.compilers import Compiler, Passmgr, Stock, log_of
from benchmarks.support.shapes import SHAPES, Shape
from benchmarks.support.toolchain import X86_64

FACTOR = 10


def row(source: Path, flags: tuple[str, ...], stock: Stock, ours: Passmgr, repeat: int) -> str:
    folders: dict[Compiler, Path] = {
        each: _object_of(each, source).parent for each in (stock, ours)
    }
    theirs, mine = compile_costs(folders, [source], flags, repeat)
    log_bytes = log_of(_object_of(ours, source)).stat().st_size
    time, memory = mine.cpu_seconds / theirs.cpu_seconds, mine.peak_bytes / theirs.peak_bytes
    cells = f"{theirs.cpu_seconds:.2f} s | {time:.2f} | {memory:.2f} | {log_bytes / 1e6:.1f} MB"
    steps, seconds = metered_steps(ours, log_of(_object_of(ours, source)))
    return f"| {source.stem} | {cells} | {steps:,} | {seconds / steps * 1e9:.0f} ns |"


def metered_steps(ours: Passmgr, log: Path) -> tuple[int, float]:
    """The steps that greedy counts when it allocates the log again, and its seconds."""
    printed = run([ours.executable, "run", log, "--time-passes", "--json"]).stdout
    timings = json.loads(printed)["timings"]
    [greedy] = [each for each in timings if each["name"] == "greedy"]
    return sum(greedy["counts"].values()), greedy["seconds"]


def written(shape: Shape, size: int, folder: Path) -> Path:
    source = folder / f"{shape.name}-{size}{shape.suffix}"
    source.write_text(shape.write(size))
    return source


def output_of(compiler: Compiler, source: Path, flags: tuple[str, ...]) -> str:
    program = compiler.link([_object_of(compiler, source)], flags)
    return run(["env", "ASAN_OPTIONS=detect_leaks=0", program]).stdout


def _object_of(compiler: Compiler, source: Path) -> Path:
    return source.parent / type(compiler).__name__ / f"{source.stem}.o"


def main() -> None:
    parser = common_parser("benchmarks.growth", __doc__)
    parser.add_argument("--shapes", type=names_among(SHAPES), default=list(SHAPES))
    parser.add_argument("--repeat", type=positive, default=1, help="time compiles this often")
    parser.add_argument("--keep", type=Path, help="keep sources, objects and logs here")
    parser.add_argument("files", type=Path, nargs="*", help="to compile in place of the shapes")
    arguments = parser.parse_args()
    stock, ours = Stock(arguments.llvm, X86_64), passmgr_from(arguments, X86_64)
    run([ours.executable, "doctor"])  # builds the bridge, which is not to be timed
    print("| shape and size | clang takes | time | memory | log | steps | time a step |")
    print("|---" * 7 + "|")
    with work_folder(arguments.keep) as folder:
        for file in arguments.files:
            (source := folder / file.name).write_bytes(file.read_bytes())
            print(row(source, (), stock, ours, arguments.repeat), flush=True)
        for shape in [] if arguments.files else [SHAPES[name] for name in arguments.shapes]:
            for size in (shape.usual_size, FACTOR * shape.usual_size):
                source = written(shape, size, folder)
                print(row(source, shape.flags, stock, ours, arguments.repeat), flush=True)
                require_same_output(
                    *(output_of(each, source, shape.flags) for each in (ours, stock))
                )


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
