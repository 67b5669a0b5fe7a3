import json
from itertools import pairwise

import pytest
from passmgr_advisors import SAMPLE_LOGS, DefaultAdvisor

import passmgr
from passmgr.analysis.pressure import RegisterPressure
from tests.support import logs, toy
from tests.support.allocate import allocate, liveness_of
from tests.support.tools import REPOSITORY, require_llvm

SAMPLE = SAMPLE_LOGS / "pressure.pmlog"

# It raises unless what it sees is consistent, and writes down each original as it is first queued.
SURVEYOR = """
import json, os, passmgr
from passmgr_advisors import DefaultAdvisor

class Length(passmgr.FunctionAnalysis):
    name = "length"
    def analyze(self, function):
        return [len(block.instructions()) for block in function.blocks]

class Surveyor(DefaultAdvisor):
    name = "surveyor"
    def __init__(self, function, options):
        super().__init__(function, options)
        self.seen, self.pieces = {}, 0
    def get_analysis_usage(self, usage):
        usage.add_required(Length, "liveintervals")
    def priority(self, interval, default):
        blocks = self.function.blocks
        for use in interval.uses:
            block = blocks[use.block]
            assert block.start < use.position < block.end and use.loop_depth == block.loop_depth
        if interval.name != interval.value:
            self.pieces += 1
            assert interval.original in self.get_analysis("liveintervals").mentions
            assert self.get_analysis(Length) == [b.end - b.start - 1 for b in blocks]
        elif not self.pieces:
            peak = self.function.pressure(interval.register_class).peak
            self.seen.setdefault(interval.name, [interval.uses, interval.segments, peak])
        return default
    def finish(self):
        with open(os.environ["SURVEY"], "a") as file:
            print(json.dumps([self.function.name, self.pieces, self.seen]), file=file)

@passmgr.hookimpl
def passmgr_advisors(): return [Surveyor]
"""


def survey(shell, name, *words):
    (shell / "surveyor.py").write_text(SURVEYOR)
    shell.passmgr(*words, "--plugin", "surveyor.py", "--advisor", "surveyor", SURVEY=name)
    return [json.loads(line) for line in (shell / name).read_text().splitlines()]


def test_an_interval_shows_its_uses_and_the_function_its_loops():
    seen = {}

    class Looking(DefaultAdvisor):
        def priority(self, interval, default):
            seen.setdefault(interval.name, (interval.uses, interval.segments, interval.value))
            seen.setdefault(f"next {interval.name}", [interval.next_use(p) for p in (0, 6, 7)])
            seen["function"] = self.function.blocks, self.function.loops
            seen["pressure"] = self.function.pressure("low")
            return default

    allocate(toy.build(logs.LOOP), Looking)
    uses, segments, _ = seen["%1"]
    assert uses == (
        (2, "OP", 0, 0, 1, False, True),
        *((p, "USE", 1, 1, 8, True, False) for p in (6, 7)),
    )
    assert (segments, seen["next %1"]) == (((2, 10),), [uses[1], uses[2], None])
    assert seen["%2"][2] in ("%0", "%1")
    blocks, [loop] = seen["function"]
    assert blocks[1] == (1, 3, 10, 8, 1, (1, 2), (0, 1))
    assert loop.blocks == {1}
    assert seen["pressure"] == (3, (0, 1, 2, 2, 2, 2, 2, 2, 2, 2, 0, 0))


def test_pressure_counts_the_live_lanes_of_a_tuple():
    function = toy.build("""
        undef %0.first:pair = OP
        %0.second = OP
        %1:half = OP %0.first
        USE %0.second, %1
    """)
    [bank] = RegisterPressure(liveness_of(function)).banks
    assert (bank.name, bank.size, bank.demand) == ("gpr", 3, [0, 1, 2, 2, 0])


def test_places_outlast_a_renumbering():
    function = toy.build("%0 = OP\nUSE %0")
    indexes, editor = passmgr.SlotIndexes(function), passmgr.Editor(function)
    [block], places = function.blocks, {}
    for _ in range(3):
        indexes.add(editor.insert("OP", [], block, block.last, "test"))
        for _ in range(2):
            for each in block.instructions():
                place = indexes.place(indexes.positions[each.id])
                assert places.setdefault(each.id, place) == place
            indexes.renumber()
    assert all(a < b for a, b in pairwise(places[each.id] for each in block.instructions()))


def test_each_attempt_and_eval_see_the_same(shell):
    plain = {name: seen for name, _, seen in survey(shell, "a", "run", SAMPLE)}
    attempts = survey(shell, "b", "run", SAMPLE, "--effort", "3")
    assert len(attempts) == 3 * len(plain)
    for name, pieces, seen in attempts + survey(shell, "c", "eval", SAMPLE):
        assert (pieces > 0, seen) == (True, plain[name])


def test_llvms_greedy_shows_the_same_structure(shell):
    require_llvm(22)
    source = REPOSITORY / "examples/hello.c"
    ours = survey(shell, "a", "run", source)
    theirs = survey(shell, "b", "run", source, "--allocator", "llvm")
    assert sum(pieces for _, pieces, _ in theirs) > 0
    for (_, _, own), (_, _, other) in zip(ours, theirs, strict=True):
        assert own == other


def test_an_analysis_is_lazy_shared_by_attempts_and_read_only():
    runs = []

    class Counting(passmgr.FunctionAnalysis):
        name = "counting"

        def analyze(self, function):
            runs.append(function.name)
            return [1]

    class Idle(DefaultAdvisor):
        def get_analysis_usage(self, usage):
            usage.add_required(Counting)

    class Reading(Idle):
        def finish(self):
            assert self.get_analysis("counting") == [1]

    class Writing(Idle):
        def finish(self):
            self.get_analysis(Counting).append(2)

    class Undeclared(DefaultAdvisor):
        finish = Reading.finish

    for each in (Idle, Reading, Writing, Undeclared):
        each.name = each.__name__.lower()
    with passmgr.open_log(SAMPLE) as log:
        function = next(iter(log))
        function.allocate(Idle)
        assert runs == []
        function.allocate(Reading, settings=["greedy.effort=4"])
        assert runs == [function.name]
        for advisor, message in ((Writing, "read-only"), (Undeclared, "without declaring it")):
            with pytest.raises(passmgr.PassmgrError, match=message):
                function.allocate(advisor)
    passmgr.check_advisor(Reading, SAMPLE)
