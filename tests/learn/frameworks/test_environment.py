import sys
import warnings

import pytest
from gymnasium.utils.env_checker import check_env
from passmgr_advisors import SAMPLE_LOGS

import passmgr
from passmgr.advice.questions import TOPICS

SAMPLE = SAMPLE_LOGS / "pressure.pmlog"


def play(env, choose, **reset):
    observation, info = env.reset(**reset)
    rewards, is_over = [], False
    while not is_over:
        assert observation in env.observation_space
        observation, reward, is_over, _, info = env.step(choose(observation, info))
        assert "illegal" not in info
        rewards.append(reward)
    return rewards, info


def follow_default(_, info):
    return info["default_action"]


def edits(function):
    return [str(each) for each in function.events() if each.kind not in ("question", "pass")]


def test_gymnasiums_checker_accepts_it():
    with passmgr.AllocationEnv(SAMPLE_LOGS) as env, warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env, skip_render_check=True)


@pytest.mark.parametrize("options", [{}, {"questions": list(TOPICS)}, {"max_candidates": 1}])
def test_following_the_default_is_a_plain_allocation(options):
    with passmgr.AllocationEnv(SAMPLE, **options) as env, passmgr.open_log(SAMPLE) as log:
        for seed in range(6):
            rewards, info = play(env, follow_default, seed=seed)
            plain = log.function(info["function"]).allocate()
            assert edits(env.result()) == edits(plain)
            assert -sum(rewards) == pytest.approx(plain.score()) == info["score"]


def test_rewards_come_before_the_end_and_the_episode_is_a_proved_log(shell):
    with passmgr.AllocationEnv(SAMPLE, questions=["evict", "split", "save", "free"]) as env:
        env.action_space.seed(1)
        rewards, _ = play(env, lambda o, _: env.action_space.sample(o["action_mask"]), seed=1)
        env.result().save(shell / "episode.pmlog")
    assert sum(rewards[:-1]) < 0.3 * sum(rewards) < 0
    assert "proved" in shell.passmgr("check", "episode.pmlog").stdout
    with passmgr.open_log(shell / "episode.pmlog") as log:
        [function] = log
        assert function.score() == pytest.approx(-sum(rewards))
        assert {e.advisor for e in function.events() if e.kind == "question"} == {"agent"}


def test_two_environments_take_turns_and_episodes_can_be_left():
    with passmgr.AllocationEnv(SAMPLE) as first, passmgr.AllocationEnv(SAMPLE) as second:
        _, info = first.reset(seed=3)
        first.step(info["default_action"])
        alone, _ = play(second, follow_default, seed=3)
        assert first.question.interval.uses
        assert play(first, follow_default, seed=3)[0] == alone


def test_an_illegal_action_changes_nothing_and_cannot_go_on_for_ever():
    with passmgr.AllocationEnv(SAMPLE) as env:
        before, _ = env.reset(seed=0)
        illegal = list(env.action_masks()).index(False)
        after, reward, is_over, _, info = env.step(illegal)
        assert (reward, is_over, info["illegal"]) == (0, False, True)
        assert (after["features"] == before["features"]).all()
        with pytest.raises(passmgr.PassmgrError, match="in a row were illegal"):
            for _ in range(10_000):
                env.step(illegal)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: passmgr.AllocationEnv(SAMPLE, questions=["evcit"]), "Did you mean 'evict'"),
        (lambda: passmgr.AllocationEnv(SAMPLE, max_candidates=0), "1 or more"),
        (lambda: passmgr.AllocationEnv(SAMPLE, settings="greedy.effort=2"), "are lists"),
        (lambda: passmgr.AllocationEnv("none.pmlog"), "none.pmlog"),
        (lambda: passmgr.AllocationEnv(SAMPLE).step(0), "Call reset"),
        (lambda: passmgr.AllocationEnv(SAMPLE).result(), "no episode has ended"),
        (lambda: passmgr.AllocationEnv(SAMPLE).reset(options={"function": "x"}), "no function 'x'"),
    ],
)
def test_misuse_gets_a_message(use, message):
    with pytest.raises(passmgr.PassmgrError, match=message):
        use()


def test_without_gymnasium_the_rest_imports_and_it_says_what_to_install(shell):
    code = (
        "import sys, passmgr; sys.modules['gymnasium'] = None\nfrom passmgr import *\n"
        "try: passmgr.AllocationEnv\nexcept PassmgrError as error: print(error)"
    )
    assert "pip install 'passmgr[gym]'" in shell.execute(sys.executable, "-c", code)
