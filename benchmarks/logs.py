"""What recording and reading a log cost, on Lua: `python -m benchmarks.logs FOLDER [PART...]`."""

from __future__ import annotations

import dataclasses
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import msgpack

from benchmarks.corpus import LUA
from benchmarks.support.compilers import default_passmgr
from passmgr.log.reader import LogReader
from passmgr.log.writer import LogWriter

REPEATS = 3
PLANTED_IN = "luaV_execute"

# Unlike the default in every function, and contrary from one question of luaV_execute on.
PLANT = f"""
import passmgr
from passmgr_advisors import DefaultAdvisor

class Planted(DefaultAdvisor):
    name = "planted"
    asked = 0

    def try_find_eviction_candidate(self, interval, order, *rest):
        usual = super().try_find_eviction_candidate(interval, order, *rest)
        self.asked += 1
        if self.function.name != "{PLANTED_IN}":
            return order[-1]
        if self.asked == 20:
            print("planted: the answer for", interval.name)
        return usual if self.asked < 20 else None if usual else order[-1]

    def priority(self, interval, default):
        return default if self.function.name == "{PLANTED_IN}" else -default

@passmgr.hookimpl
def passmgr_advisors():
    return [Planted]
"""
SAME_CODE = (
    f"code() {{ sed -n '/^{PLANTED_IN}:/,/^.Lfunc_end/p' $1; }};"
    ' [ "$(code lua.s)" = "$(code mix.s)" ]'
)


def measure(*words: str) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of one command."""
    process = subprocess.Popen([default_passmgr(), *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"passmgr {' '.join(words)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def compare(what: str, unit: int, first: list[str], second: list[str]) -> None:
    runs = [(measure(*first)[unit], measure(*second)[unit]) for _ in range(REPEATS)]
    before, after = map(min, zip(*runs, strict=True))
    print(f"{what}: {before:.2f} -> {after:.2f} {('s', 'MB')[unit]}, x{after / before:.3f}")


def compile_lua(*options: str) -> list[str]:
    return ["run", str(LUA.units[0]), "-o", "lua.s", *options, "--", *LUA.flags]


def recording() -> None:
    compare("recording", 0, compile_lua(), compile_lua("--record", "lua.pmlog"))


def size() -> None:
    measure("run", str(LUA.units[0]), "--record", "debug.pmlog", "--", *LUA.flags, "-g")
    for log in ("lua.pmlog", "debug.pmlog"):
        command = [default_passmgr(), "log", "stats", log, "--json"]
        stats = json.loads(subprocess.check_output(command))
        total = stats["bytes"]["log"]
        print(f"{log}: {total} bytes, {total / stats['instructions']:.0f} an instruction")


def scaling() -> None:
    _write_tenfold("lua.pmlog", "tenfold.pmlog")
    for name in (PLANTED_IN, "str_format"):
        explain = ["explain", "--function", name]
        compare(f"explain {name}", 0, [*explain, "lua.pmlog"], [*explain, "tenfold.pmlog"])
    before, after = (measure("replay", log)[1] for log in ("lua.pmlog", "tenfold.pmlog"))
    print(f"replay: {before:.0f} -> {after:.0f} MB, x{after / before:.3f}")


def _write_tenfold(source: str, target: str) -> None:
    with LogReader(source) as log, LogWriter(target, log.header) as writer:
        if module := log.module():
            writer.module(dataclasses.replace(module, data=module.data * 10))
        writer.copy_descriptions(log)
        for copy in range(9, -1, -1):
            for recorded in log.functions():
                if copy:
                    recorded.name += f".{copy}"
                    snapshot = {**msgpack.unpackb(recorded.snapshot_bytes), "name": recorded.name}
                    recorded.snapshot_bytes = msgpack.packb(snapshot)
                writer.copy_function(recorded)


def bisect() -> None:
    Path("plant.py").write_text(PLANT)
    measure(
        *("run", "lua.pmlog", "--plugin", "plant.py"), "--advisor=planted", "--record=bad.pmlog"
    )
    passmgr = default_passmgr()
    subprocess.run([passmgr, "diff", "lua.pmlog", "bad.pmlog", "--top", "1"], check=True)
    logs = ("lua.pmlog", "bad.pmlog")
    subprocess.run(
        [passmgr, "bisect", *logs, "-o", "mix.s", "--", "sh", "-c", SAME_CODE], check=True
    )


def report() -> None:
    from playwright.sync_api import sync_playwright

    seconds, _ = measure("report", "lua.pmlog", "-o", "lua.html")
    print(f"report: written in {seconds:.1f} s, {os.path.getsize('lua.html')} bytes")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(REPEATS):
            page = browser.new_page()
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable")
            page.goto(Path("lua.html").resolve().as_uri())
            page.wait_for_selector("#name:not(:empty)")
            drawn = "new Promise(done => requestAnimationFrame(() => done(performance.now())))"
            wall = page.evaluate(drawn) / 1000
            metrics = session.send("Performance.getMetrics")["metrics"]
            cpu = next(each["value"] for each in metrics if each["name"] == "ProcessTime")
            print(f"report: opens in {wall:.2f} s, with {cpu:.2f} s of the page's CPU time")
            page.close()


def main() -> None:
    parts = {part.__name__: part for part in (recording, size, scaling, bisect, report)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(f"usage: python -m benchmarks.logs FOLDER [{'|'.join(parts)}]...")
    LUA.fetch()
    os.makedirs(sys.argv[1], exist_ok=True)
    os.chdir(sys.argv[1])
    if not os.path.exists("lua.pmlog"):
        measure(*compile_lua("--record", "lua.pmlog"))
    for name in sys.argv[2:] or parts:
        parts[name]()
        sys.stdout.flush()


if __name__ == "__main__":
    main()
