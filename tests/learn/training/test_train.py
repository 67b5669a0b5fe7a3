import json
import runpy
from pathlib import Path

import numpy as np
import passmgr_advisors
import pytest

import passmgr
from passmgr.corpus.logs import CorpusFunction, LogFile
from passmgr.learn.measure import Measurement
from passmgr.learn.model import INPUTS, SCORERS, WeightVector, to_json, to_python
from passmgr.learn.training.imitate import starting_weights
from passmgr.learn.training.space import Space
from passmgr.learn.training.train import TrainingPlan, _Search
from passmgr.learn.training_log import read_episodes
from passmgr.log.format import FunctionEntry
from tests.support.tools import REPOSITORY

SAMPLES = REPOSITORY / "tests/samples"
RUN = ("run", "logs/a.pmlog", "--json", "--advisor")


def score(done):
    return json.loads(done.stdout)["score"]


def test_from_exploration_to_a_model_that_both_modes_follow(shell):
    explore = ("--set", "explore=0.3", "--set", "training-log=logs/a.pmtrain")
    explored = score(shell.passmgr(*RUN, "development", *explore))
    episodes = list(read_episodes(shell / "logs/a.pmtrain"))
    assert [each["function"] for each in episodes] == [
        *("mix", "rare_calls", "two_phases", "interpret")
    ]
    assert sum(each["score"] for each in episodes) == pytest.approx(explored, rel=0.02)
    assert any(d["answer"] != d["default"] for each in episodes for d in each["decisions"])

    words = ("train", "logs", "--steps", "3", "--batch", "3", "--json")
    trained = json.loads(shell.passmgr(*words, "-o", "m.json", "--compile", "m.py").stdout)
    for mode in ("development", "release"):
        done = shell.passmgr(*RUN, mode, "--set", "model=m.json")
        assert score(done) == pytest.approx(trained["result"]["sum"])
    weights = json.loads((shell / "m.json").read_text())["weights"]["evict"]
    evict = runpy.run_path(shell / "m.py")["evict"]
    assert evict([1.0] * len(passmgr.FEATURE_NAMES), True) == pytest.approx(sum(weights.values()))

    shell.passmgr(*words, "-o", "parallel.json", "-j", "2")
    assert shell.same("m.json", "parallel.json")


def test_without_a_model_development_answers_as_the_default(shell):
    done = shell.passmgr("eval", "logs", "--advisor", "development", "--json")
    assert json.loads(done.stdout)["advisors"][1]["ties"] == 4


def test_imitation_follows_the_episode_that_scored_best(tmp_path):
    plain = [0.0] * len(passmgr.FEATURE_NAMES)
    hinted = [float(name == "is_hint") for name in passmgr.FEATURE_NAMES]
    header = (SAMPLES / "training-log-v1.pmtrain").read_text().splitlines()[0]

    def episode(score, answer):
        decision = {"question": "evict", "default": 0, "answer": answer}
        decisions = [{**decision, "features": [plain, hinted]}]
        return json.dumps({"function": "f", "stage": "s", "score": score, "decisions": decisions})

    for scores, best in (((9, 5), 1), ((5, 9), 0)):
        lines = [header, episode(scores[0], 0), episode(scores[1], 1), '{"episodes": 2}']
        (tmp_path / "x.pmtrain").write_text("\n".join(lines))
        weights = starting_weights([tmp_path / "x.pmtrain"]).tolist()
        policy = WeightVector(("evict", "priority"), weights).model().compile()
        assert (policy.evict(hinted, False) > policy.evict(plain, True)) == best


def test_the_search_goes_downhill():
    class Bowl:
        """Stands for the allocator: the best weights are 0.5, -0.5."""

        steers_llvm = False

        def jobs(self, functions, models):
            return models

        def run(self, models, advance):
            """The score is flat, so only the objective can lead there."""
            points = [model.weights[:2] for model in models]
            heights = [9 + (x - 0.5) ** 2 + (y + 0.5) ** 2 for x, y in points]
            return [Measurement(9, True, 0, objective=height) for height in heights]

    subject = CorpusFunction(LogFile("x", "", "toy"), FunctionEntry("f", "s", 0), 1)
    space = Space(("priority",), np.zeros(len(INPUTS["priority"])))
    search = _Search(Bowl(), [subject], [Measurement(9, True, 0)], space, Bowl(), None)
    found = search.run(TrainingPlan(steps=40, batch=16, seed=0, questions=space.questions))
    assert found[:2] == pytest.approx([0.5, -0.5], abs=0.05)


class _SearchInLlvm:
    """Stands for LLVM's greedy, where each function scores `height(weights, function)`."""

    steers_llvm = True

    def __init__(self, height):
        self.height = height

    def jobs(self, functions, models):
        return zip(functions, models, strict=True)

    def run(self, jobs, advance):
        heights = [self.height(model.weights, function.entry.name) for function, model in jobs]
        return [Measurement(9, True, 0, objective=height) for height in heights]

    def found(self, *names):
        log = LogFile("x", "", "toy")
        functions = [CorpusFunction(log, FunctionEntry(name, "s", 0), 1) for name in names]
        baseline = [Measurement(9, True, 0, objective=9)] * len(names)
        space = Space(("priority",), np.zeros(len(INPUTS["priority"])))
        search = _Search(self, functions, baseline, space, self, None)
        return search.run(TrainingPlan(steps=12, batch=256, seed=0, questions=space.questions))


def test_in_llvm_weights_without_effect_mostly_stay_at_their_start():
    found = _SearchInLlvm(lambda weights, _: 9 + (weights[0] - 0.5) ** 2).found("f")
    assert found[0] > 0.1
    assert np.count_nonzero(found[1:]) <= 3


def test_in_llvm_a_gain_must_be_well_above_the_loss_that_comes_with_it():
    def found(gain):
        slopes = {"wins": -gain, "loses": 0.2}

        def height(weights, name):
            return 9 * np.exp(slopes[name] * max(weights[0], 0))

        return _SearchInLlvm(height).found(*slopes)[0]

    assert found(gain=0.3) <= 0 < found(gain=0.8)


def test_a_compiled_model_gives_the_weighted_sum_of_its_inputs():
    random = np.random.default_rng(0)
    weights = tuple(random.standard_normal(sum(map(len, INPUTS.values()))).tolist())
    model = WeightVector(tuple(SCORERS), weights).model()
    compiled = model.compile()
    for scorer, names in INPUTS.items():
        row = random.random(len(set(names) - {"bias", "is_default"})).tolist()
        wanted = np.dot(list(model.weights[scorer].values()), [*row, 1.0][: len(names)])
        further = [True] if scorer == "evict" else []
        assert getattr(compiled, scorer)(row, *further) == pytest.approx(wanted)


def test_a_model_answers_only_the_questions_that_it_was_trained_on(shell):
    shell.passmgr("train", "logs", "--question", "save", "--steps", "1", "--batch", "2", "-o", "m")
    assert passmgr.Model.load(shell / "m").questions == ("save",)
    for model, is_asked in ((shell / "m", True), (SAMPLES / "model-v1.json", False)):
        shell.passmgr(*RUN, "release", "--set", f"model={model}", "--record", "new.pmlog")
        with passmgr.open_log(shell / "new.pmlog") as log:
            topics = {e.topic for each in log for e in each.events() if e.kind == "question"}
        assert ("save" in topics) == is_asked
    done = shell.attempt("train", "logs", "--question", "saev", "-o", "m")
    assert done.returncode == 2 and "Did you mean 'save'" in done.stderr


def test_a_save_is_explored_and_logged_apart_from_the_other_decisions(shell):
    model = ("--set", f"model={SAMPLES / 'model-v2.json'}", "--set", "training-log=a.pmtrain")
    answers = []
    for chance in (0, 1):
        shell.passmgr(*RUN, "development", *model, "--set", f"explore={chance}")
        episodes = read_episodes(shell / "a.pmtrain")
        saves = [save for each in episodes for save in each.get("saves", ())]
        widths = {len(row) for save in saves for row in save["features"]}
        assert widths == {len(passmgr.COST_FEATURE_NAMES)}
        answers.append([save["answer"] for save in saves])
    assert answers[0] != answers[1]


def test_the_answer_to_a_save_can_be_forked(shell):
    shell.passmgr(*RUN, "release", "--record", "old.pmlog")
    with passmgr.open_log(shell / "old.pmlog") as log:
        function = log.function("rare_calls")
        saves = [e for e in function.events() if e.kind == "question" and e.topic == "save"]
        taken = next(each for each in saves if each.answer)
        assert function.fork(taken.question, taken.answer, shell / "same.pmlog") == 0
        function.fork(taken.question, "none", shell / "new.pmlog")
    with passmgr.open_log(shell / "new.pmlog") as log:
        explanation = log.function("rare_calls").explain(taken.register)
        assert "'fork' chooses to split or spill it instead" in explanation


def test_the_module_that_is_written_scores_as_the_one_made_at_run_time(tmp_path):
    model = passmgr.Model.load(Path(passmgr_advisors.__file__).parent / "release_model.json")
    (tmp_path / "m.py").write_text(to_python(model))
    written, compiled = runpy.run_path(tmp_path / "m.py"), model.compile()
    row = np.random.default_rng(0).random(len(passmgr.COST_FEATURE_NAMES)).tolist()
    assert written["QUESTIONS"] == compiled.QUESTIONS == ["save"]
    for scorer in SCORERS["save"]:
        assert written[scorer](row) == getattr(compiled, scorer)(row) != 0


def test_files_of_version_1_are_read():
    policy = passmgr.Model.load(SAMPLES / "model-v1.json").compile()
    row = [2.0 * (name == "spill_cost") for name in passmgr.FEATURE_NAMES]
    assert (policy.evict(row, True), policy.priority(row)) == (-3.0, 0.5)
    [episode] = read_episodes(SAMPLES / "training-log-v1.pmtrain")
    assert (episode["function"], episode["score"]) == ("f", 38.0)


def test_a_model_of_version_2_is_read():
    policy = passmgr.Model.load(SAMPLES / "model-v2.json").compile()
    row = [2.0 * (name == "net_cost") for name in passmgr.COST_FEATURE_NAMES]
    assert (policy.save(row), policy.evict_instead(row), policy.do_without(row)) == (-2.25, -3, -2)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"cost_feature_version": 1', '"cost_feature_version": 9', "version 9 of the cost"),
        ('"version": 2', '"version": 1', "must have the keys evict and priority"),
        ("do_without", "without", "save and evict_instead and do_without"),
        ("net_cost", "is_hint", "'save' has no feature 'is_hint'"),
    ],
)
def test_a_bad_model_of_version_2_is_refused(tmp_path, old, new, complaint):
    (tmp_path / "m.json").write_text((SAMPLES / "model-v2.json").read_text().replace(old, new))
    with pytest.raises(passmgr.PassmgrError, match=complaint):
        passmgr.Model.load(tmp_path / "m.json")


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"feature_version": 1', '"feature_version": 2', "is for feature version 2"),
        ('"version": 1', '"version": 5', "has format version 5"),
        ("passmgr-model", "other", "is not a model"),
        ("{", "\x80", "is not a model"),
        ("spill_cost", "spil_cost", "Did you mean 'spill_cost'"),
        ("-2", '"__import__(1)"', "must be a number"),
        ("-2", "NaN", "must be a number"),
    ],
)
def test_a_bad_model_is_refused(tmp_path, old, new, complaint):
    (tmp_path / "m.json").write_text((SAMPLES / "model-v1.json").read_text().replace(old, new))
    with pytest.raises(passmgr.PassmgrError, match=complaint):
        passmgr.Model.load(tmp_path / "m.json")


def test_only_a_model_of_version_4_orders_by_weight(tmp_path):
    for version in (3, 4):
        model = passmgr.Model.load(SAMPLES / f"model-v{version}.json")
        assert model.by_weight == model.compile().BY_WEIGHT == (version == 4)
        assert json.loads(to_json(model)) == {
            **json.loads((SAMPLES / f"model-v{version}.json").read_text()),
            "training": {},
        }
    (tmp_path / "m.json").write_text((SAMPLES / "model-v4.json").read_text().replace("true", "1"))
    with pytest.raises(passmgr.PassmgrError, match="`by_weight` must be true or false"):
        passmgr.Model.load(tmp_path / "m.json")


def test_a_module_compiled_for_other_cost_features_fails_before_any_function():
    class Stale(passmgr.LearnedAdvisor, passmgr_advisors.DefaultAdvisor):
        name = "stale"
        policy = passmgr.Model.load(SAMPLES / "model-v2.json").compile()

    Stale.policy.COST_FEATURE_VERSION = 9
    with pytest.raises(AssertionError, match="is for version 9 of the cost features"):
        passmgr.check_advisor(Stale, passmgr_advisors.SAMPLE_LOGS)


def test_a_missing_model_fails_before_any_function(shell):
    message = shell.error(*RUN, "development", "--set", "model=no.json", "--record", "new.pmlog")
    assert "advisor 'development' of plugin 'advisors': cannot read the model" in message
    assert not (shell / "new.pmlog").exists()


def test_a_cut_training_log_is_refused(tmp_path):
    lines = (SAMPLES / "training-log-v1.pmtrain").read_text().splitlines(keepends=True)
    for text, complaint in ((lines[1], "is cut short"), (lines[1][:50], ":2: this line is not")):
        (tmp_path / "x.pmtrain").write_text(lines[0] + text)
        with pytest.raises(passmgr.PassmgrError, match=complaint):
            list(read_episodes(tmp_path / "x.pmtrain"))
