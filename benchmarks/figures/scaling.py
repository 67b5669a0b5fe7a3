"""How compile time grows with the number of functions and with the size of one."""

from __future__ import annotations

from benchmarks.bench import Settings, require_same_output
from benchmarks.figures import measures
from benchmarks.figures.measures import Result
from benchmarks.support.commands import run
from benchmarks.support.compilers import Compiler
from benchmarks.support.generated import generate_program

# Functions and sections. The small cases take about a second, so start-up does not hide growth.
GROWTHS = (
    (measures.MORE_FUNCTIONS, measures.STOCK_MORE_FUNCTIONS, (20, 10), (200, 10)),
    (measures.LARGER_FUNCTION, measures.STOCK_LARGER_FUNCTION, (1, 60), (1, 600)),
)


def measure_scaling(settings: Settings) -> list[Result]:
    results = []
    for our_measure, stock_measure, small, large in GROWTHS:
        our_small, stock_small = _seconds(settings, *small)
        our_large, stock_large = _seconds(settings, *large)
        results.append(Result(our_measure, "generated", our_large, our_small))
        results.append(Result(stock_measure, "generated", stock_large, stock_small))
    return results


def _seconds(settings: Settings, functions: int, sections: int) -> tuple[float, float]:
    """CPU time of passmgr and of stock clang."""
    source = settings.folder / "generated" / f"{functions}-by-{sections}.c"
    source.parent.mkdir(exist_ok=True)
    source.write_text(generate_program(functions, sections))

    def time_and_run(compiler: Compiler, suffix: str) -> tuple[float, str]:
        output = source.with_suffix(suffix)
        command = compiler.command(source, output, ())
        seconds = min(run(command).cpu_seconds for _ in range(settings.repeat))
        return seconds, run(compiler.target.command(compiler.link([output]))).stdout

    our_seconds, our_output = time_and_run(settings.passmgr, ".passmgr.o")
    stock_seconds, stock_output = time_and_run(settings.stock, ".stock.o")
    require_same_output(our_output, stock_output)
    return our_seconds, stock_seconds
