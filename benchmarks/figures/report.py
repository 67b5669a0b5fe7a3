"""Writes the results as Markdown and as JSON."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from benchmarks.figures.measures import LOSING, Summary
from passmgr.compare.estimate import estimate_ratio

LONGEST_NAME = 70


@dataclass(frozen=True)
class Report:
    setup: dict[str, str]
    summaries: list[Summary]
    failures: list[str]

    def markdown(self, losers: int) -> str:
        parts = [
            "\n".join(f"- {name}: {value}" for name, value in self.setup.items()),
            self._ratio_table(),
            *(_losers_table(summary, losers) for summary in self.summaries),
            *(f"**Failed:** {failure}" for failure in self.failures),
        ]
        return "\n\n".join(filter(None, parts))

    def json(self) -> str:
        measures = {summary.measure.key: _describe(summary) for summary in self.summaries}
        report = {"setup": self.setup, "measures": measures, "failures": self.failures}
        return json.dumps(report, indent=1)

    def _ratio_table(self) -> str:
        programs = dict.fromkeys(r.program for summary in self.summaries for r in summary.results)
        rows = []
        for summary in self.summaries:
            ratios = {
                result.program: _with_interval(result.samples) or f"{result.ratio:.3f}"
                for result in summary.results
            }
            rows.append(
                [
                    summary.measure.title,
                    *(ratios.get(program, "") for program in programs),
                    _with_interval(summary.samples) or f"{summary.mean:.4f}",
                    f"{summary.worst.ratio:.3f}",
                ]
            )
        return _table(["ratio", *programs, "mean", "worst"], rows)


def _with_interval(samples: Sequence[float]) -> str:
    return str(estimate_ratio(samples)) if samples else ""


def _losers_table(summary: Summary, count: int) -> str:
    functions = [(result.program, f) for result in summary.results for f in result.functions]
    losers = [(program, f) for program, f in functions if f.score > f.greedy_score]
    losers.sort(key=lambda loser: loser[1].greedy_score / loser[1].score)
    if not losers[:count]:
        return ""
    rows = [
        [
            program,
            f"`{function.name[:LONGEST_NAME]}`",
            f"{function.score:.1f}",
            f"{function.greedy_score:.1f}",
            f"{function.score / function.greedy_score:.3f}",
        ]
        for program, function in losers[:count]
    ]
    heading = f"{summary.measure.title}: {len(losers)} of {len(functions)} functions lose"
    heading += f", {sum(f.score > LOSING * f.greedy_score for _, f in losers)} by over {LOSING}"
    return f"{heading}\n\n{_table(['program', 'function', 'score', 'greedy', 'ratio'], rows)}"


def _table(header: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, row, widths))} |" for row in (header, rule, *rows)
    )


def _describe(summary: Summary) -> dict[str, object]:
    return {
        **asdict(summary.measure),
        "mean": summary.mean,
        "worst": summary.worst.ratio,
        "programs": {
            result.program: {
                "value": result.value,
                "baseline": result.baseline,
                "ratio": result.ratio,
                "functions": [asdict(function) for function in result.functions],
            }
            for result in summary.results
        },
    }
