"""How often `compare` errs: on a program and itself, and on one with 3% more work."""

from __future__ import annotations

import json
import shlex
from collections import Counter
from pathlib import Path

from benchmarks.release.tools import Tools
from benchmarks.support.commands import run

_PROGRAM = """
int main(void) {
  volatile unsigned long state = 1;
  for (long step = 0; step < 400000L * PERCENT; step++) {
    unsigned long value = step | 1;
    for (int round = 0; round < 4; round++)
      value = value * value + round;
    state = value;
  }
}
"""


def check_verdicts(tools: Tools, folder: Path) -> None:
    (folder / "work.c").write_text(_PROGRAM)
    for percent in (100, 103):
        run([tools.clang, "-O2", f"-DPERCENT={percent}", "work.c", "-o", str(percent)], cwd=folder)
    for percent, trials in ((100, 20), (103, 5)):
        commands = [shlex.quote(str(folder / str(each))) for each in (100, percent)]
        compare = [str(tools.passmgr), "compare", *commands, "--no-counts", "--json"]
        results = [json.loads(run(compare).stdout) for _ in range(trials)]
        verdicts = Counter(each["verdict"] for each in results)
        ratios = sorted(each["time"]["ratio"] for each in results)
        print(
            f"{percent}% of the work: {dict(verdicts)}; ratios {ratios[0]:.3f} to {ratios[-1]:.3f}",
            flush=True,
        )
