"""How much a debugger can see of the variables in a `-g` build."""

from __future__ import annotations

import json

from benchmarks.bench import Bench, Counts, require_same_output
from benchmarks.figures import measures
from benchmarks.figures.measures import Result
from benchmarks.support.commands import run
from benchmarks.support.compilers import Compiler

STATISTICS = {
    measures.LOCATED_VARIABLES: "#source variables with location",
    measures.LOCATED_BYTES: "sum_all_variables(#bytes in parent scope covered by DW_AT_location)",
}


def measure_debug_info(bench: Bench) -> list[Result]:
    stock = bench.stock_counts("debug", lambda: _count(bench, "stock-g", bench.settings.stock))
    ours = _count(bench, "passmgr-g", bench.settings.passmgr)
    require_same_output(ours.output, stock.output)
    return [
        Result(measure, bench.program.name, ours.numbers[measure.key], stock.numbers[measure.key])
        for measure in STATISTICS
    ]


def _count(bench: Bench, name: str, compiler: Compiler) -> Counts:
    build = bench.build(name, compiler, ["-g"], counted=False)
    dump = run([f"llvm-dwarfdump-{compiler.llvm}", "--statistics", build.executable])
    statistics = json.loads(dump.stdout)
    numbers = {measure.key: statistics[label] for measure, label in STATISTICS.items()}
    return Counts(run(bench.workload(build)).stdout, numbers)
