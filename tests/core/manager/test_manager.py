import json

import pytest

from passmgr.core.manager.manager import PassManager
from passmgr.core.passes.kinds import FunctionAnalysis, ImmutablePass, ModuleAnalysis, ModulePass
from passmgr.core.pipeline.loader import pipeline_from_data
from passmgr.core.support.errors import PassmgrError, UsageError
from tests.core import toy
from tests.core.toy import Function, Module, Words, make, manager, run, trace

TWO_STAGES = {"vector": ["third", "first"], "scalar": ["first", "second"]}


def raising(error):
    def method(*_):
        raise error

    return method


def edit(self, function):
    function.append("x")
    return False  # the revision tells the truth


def lived(name, events, **keywords):
    methods = {
        "do_initialization": lambda self: events.append(f"init {name}"),
        "do_finalization": lambda self: events.append(f"final {name}"),
    }
    return make(name, **{**methods, **keywords})


def run_both_stages(**controls):
    names = []
    with manager(TWO_STAGES, **controls) as running:
        for stage in ("scalar", "vector"):
            running.run_function(stage, Function(), names.append)
    return names, running.starts_late, running.stops_early


def test_an_analysis_is_cached_until_a_pass_edits():
    passes = [make("a", requires=[Words]), make("b", edit, requires=["words"])]
    assert run(*passes, make("c", requires=[Words])) == ["words f", "a f", "b f", "words f", "c f"]


def test_returning_true_invalidates_too():
    claims = make("a", lambda *_: True, requires=[Words])
    assert run(claims, make("b", requires=[Words])).count("words f") == 2


@pytest.mark.parametrize(
    ("usage", "recomputed"),
    [
        (lambda usage: usage.set_preserves_all(), []),
        (lambda usage: usage.set_preserves_cfg(), ["words f"]),
        (lambda usage: usage.add_preserved("words"), ["shape f"]),
    ],
)
def test_preserved_analyses_survive_an_edit(usage, recomputed):
    shape = make("shape", kind=FunctionAnalysis, cfg_only=True)
    editor = make("a", edit, requires=[Words, shape], usage=usage)
    assert run(shape, editor, make("b", requires=[Words, shape]))[3:-1] == recomputed


def test_an_optional_pass_and_its_analyses_skip_optnone_functions():
    passes = make("a", optional=True, requires=[Words]), make("b")
    assert run(*passes, function=Function(optnone=True)) == ["b f"]


def test_a_taken_result_is_the_real_one_and_is_computed_again():
    seen = []

    def take(self, function):
        words = self.take_analysis(Words)
        words.append("mine")
        seen.extend([type(words), list(self.get_analysis(Words))])
        return False

    run(make("a", take, requires=[Words]), function=Function(words=["w"]))
    assert seen == [list, ["w"]]


def test_a_result_computed_halfway_through_a_pass_is_not_built_on_stale_ones():
    count = make(
        "count",
        lambda self, _: len(self.get_analysis(Words)),
        kind=FunctionAnalysis,
        requires=[Words],
    )
    counts = []

    def edit_and_ask(self, function):
        counts.append(self.take_analysis(count))
        function.append("x")
        counts.append(self.get_analysis(count))
        return True

    run(make("a", edit_and_ask, requires=[count]))
    assert counts == [0, 1]


def test_changing_a_result_names_the_pass_and_the_analysis():
    vandal = make("vandal", lambda self, _: self.get_analysis(Words).append(1), requires=[Words])
    with pytest.raises(PassmgrError, match=r"'vandal'.*'f'.*append\(\).*'words'.*read-only"):
        run(vandal)


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ([make("a", lambda self, _: self.get_analysis(Words))], "'a'.*'words' without declaring"),
        ([make("a", requires=["wordz"])], "'a'.*Did you mean 'words'"),
        ([make("a", requires=["first"])], "'first' is a pass that edits"),
        ([make("a", lambda *_: None)], "returned None on function 'f'"),
        ([make("a", raising(SystemExit(0)))], "'a'.*SystemExit"),
        (
            [make("a", requires=[make("x", edit, kind=FunctionAnalysis)])],
            "analysis 'x' of plugin 'toy' made an edit on function 'f'",
        ),
        (
            [
                make("a", requires=["x"]),
                make("x", kind=FunctionAnalysis, requires=["y"]),
                make("y", kind=FunctionAnalysis, requires=["x"]),
            ],
            "cycle: x -> y -> x .scheduled for pass 'a'",
        ),
        ([make("a", requires=[make("m", kind=ModuleAnalysis)])], "module analysis 'm'.*'scalar'"),
        (
            [make("a", requires=[make("i", kind=ImmutablePass, requires=[Words])])],
            "'i'.* is immutable",
        ),
    ],
)
def test_misuse_of_the_manager_is_named(classes, message):
    with pytest.raises(PassmgrError, match=message):
        run(*classes)


def test_an_exception_names_pass_plugin_function_and_line():
    with pytest.raises(PassmgrError) as caught:
        run(make("a", raising(KeyError("k"))))
    assert caught.match(
        r"^pass 'a' of plugin 'toy' failed on function 'f': .*toy.py:\d+: KeyError: 'k'$"
    )


@pytest.mark.parametrize(
    ("raised", "shown"),
    [("out of fuel", "in function 'f': out of fuel"), ("'f' is too big", "'f' is too big")],
)
def test_our_own_errors_keep_their_text_and_gain_the_function(raised, shown):
    with pytest.raises(UsageError) as caught:
        run(make("a", raising(UsageError(raised))))
    assert str(caught.value) == shown


def test_initialization_and_finalization_run_once_over_all_stages():
    events, seen = [], []
    shared = lived("shared", events, kind=ImmutablePass)

    def use(self, function):
        seen.append(self.get_analysis(shared))
        return False

    passes = [lived(name, events, run=use, requires=[shared]) for name in "ab"]
    with manager({"scalar": ["a"], "vector": ["b"]}, shared, *passes) as running:
        for stage in ("scalar", "vector", "scalar"):
            running.run_function(stage, Function())
    assert events == ["init shared", "init a", "init b", "final b", "final a", "final shared"]
    assert seen[0] is seen[1] and type(seen[0]) is shared


@pytest.mark.parametrize("error", [PassmgrError("no"), KeyboardInterrupt()])
def test_finalization_runs_when_a_pass_fails(error):
    events = []
    with pytest.raises(type(error)):
        run(lived("a", events, run=raising(error)))
    assert events == ["init a", "final a"]


def test_a_failed_initialization_finalizes_the_passes_before_it():
    events = []
    with pytest.raises(PassmgrError, match=r"'b'.*in do_initialization"):
        run(lived("a", events), lived("b", events, do_initialization=raising(OSError())))
    assert events == ["init a", "final a"]


def test_a_failed_finalization_hides_neither_the_first_error_nor_other_passes(capsys):
    events = []
    with pytest.raises(PassmgrError, match="early"):
        run(
            lived("a", events, run=raising(ValueError("early"))),
            lived("b", events, do_finalization=raising(ValueError("late"))),
        )
    assert events[-1] == "final a"
    assert "ValueError: late" in capsys.readouterr().err


def test_function_passes_in_a_row_finish_one_function_before_the_next():
    whole = make("whole", kind=ModulePass)
    with manager({"ir": ["first", "second", "whole", "third"]}, whole) as running:
        running.run_module("ir", Module([Function("f"), Function("g")]))
    assert ", ".join(trace()) == (
        "first f, second f, first g, second g, whole module, third f, third g"
    )


def test_a_module_analysis_is_dropped_when_a_function_pass_edits():
    census = make("census", kind=ModuleAnalysis)
    user = make("user", kind=ModulePass, requires=[census])
    with manager({"ir": ["user", "user", "e", "user"]}, user, make("e", edit)) as running:
        assert running.run_module("ir", Module([Function()]))
    assert [line.split()[0] for line in trace()] == (
        ["census", "user", "user", "e", "census", "user"]
    )


def test_a_module_pass_gets_function_analyses_on_the_fly():
    seen = []

    def survey(self, module):
        seen.extend(self.get_analysis(Words, function) for function in module.functions)
        return False

    surveyor = make("survey", survey, kind=ModulePass, requires=[Words])
    with manager({"ir": ["survey"]}, surveyor) as running:
        running.run_module("ir", Module([Function(words=["a"]), Function(words=["b"])]))
    assert seen == [["a"], ["b"]]


def test_an_analysis_gets_its_options_from_the_pipeline():
    seen = []
    user = make("a", lambda self, _: bool(seen.extend(self.get_analysis(Words))), requires=[Words])
    registry = toy.registry(user)
    pipeline = pipeline_from_data({"passes": ["a"]}, registry, overrides=["words.prefix=un"])
    toy.TRACE.clear()
    with PassManager(pipeline, registry) as running:
        running.run_function("regalloc", Function(words=["do"]))
    assert seen == ["undo"]


@pytest.mark.parametrize(
    ("controls", "expected"),
    [
        ({}, (["first", "second", "third", "first"], False, False)),
        ({"start_before": "second"}, (["second", "third", "first"], True, False)),
        ({"start_after": "second", "stop_after": "third"}, (["third"], True, True)),
        ({"stop_before": "vector/first"}, (["first", "second", "third"], False, True)),
        ({"stop_before": "first,1"}, ([], False, True)),
        ({"stop_after": "first,2"}, (["first", "second", "third", "first"], False, False)),
        ({"leave_out": ["first", "fine-tune"]}, (["second", "third"], False, False)),
    ],
)
def test_controls_choose_the_passes_that_run(controls, expected):
    assert run_both_stages(**controls) == expected


@pytest.mark.parametrize(
    ("controls", "message"),
    [
        ({"stop_after": "secnd"}, "--stop-after secnd.*Did you mean 'second'"),
        ({"stop_after": "first"}, "'scalar/first' or 'vector/first'"),
        ({"start_before": "second", "start_after": "second"}, "conflict"),
        ({"start_after": "third", "stop_before": "second"}, "no pass to run"),
        ({"leave_out": ["thrd"]}, "Did you mean 'third'"),
        ({"print_after": ["third"], "stop_after": "second", "printer": print}, "from running"),
    ],
)
def test_senseless_controls_are_refused(controls, message):
    with pytest.raises(UsageError, match=message):
        manager(TWO_STAGES, **controls)


def test_the_printer_sees_the_function_before_and_after():
    printed = []

    def printer(banner, function):
        printed.append((banner, len(function.words)))

    controls = {"print_before": ["e"], "print_after": ["scalar/e"], "printer": printer}
    with manager({"scalar": ["first", "e"]}, make("e", edit), **controls) as running:
        running.run_function("scalar", Function())
    assert printed == [("*** IR Dump Before e ***", 0), ("*** IR Dump After e ***", 1)]


def test_timings_count_passes_and_analyses():
    with manager({"scalar": ["a", "a"]}, make("a", requires=[Words]), time_passes=True) as running:
        running.run_function("scalar", Function())
    assert {timing.name: timing.runs for timing in running.timings()} == {"a": 2, "words": 1}
    assert all(timing.seconds > 0 for timing in running.timings())


def test_opcodes_come_from_the_target_and_the_scheduled_passes():
    passes = make("a", opcodes=("LOAD",)), make("unused", opcodes=("JUMP",))
    assert manager({"scalar": ["a"]}, *passes).opcodes == ("LOAD", "MOVE")


def test_a_stage_that_the_target_lacks_is_refused():
    with pytest.raises(PassmgrError, match="stage 'regalloc', which target 'toy' lacks"):
        manager({"regalloc": ["first"]})


def test_structure_shows_where_analyses_are_computed_again():
    shared = make("shared", kind=ImmutablePass)
    keeper = make("keep", requires=[Words, shared], usage=lambda usage: usage.set_preserves_all())
    classes = keeper, make("use", requires=[Words]), make("whole", kind=ModulePass)
    built = manager({"scalar": ["keep", "use", "use"], "ir": ["whole", "first"]}, *classes)
    assert built.structure().splitlines() == [
        "Pass Arguments:  -shared -whole -first -words -keep -use -words -use",
        "shared",
        "  ModulePass Manager (stage ir)",
        "    whole",
        "    FunctionPass Manager",
        "      first",
        "  ModulePass Manager (stage scalar)",
        "    FunctionPass Manager",
        "      words",
        "      keep",
        "      use",
        "      words",
        "      use",
    ]
    assert json.loads(json.dumps(built.structure_data()))["immutable"] == ["shared"]
