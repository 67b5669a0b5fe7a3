import itertools
import subprocess
import sys

import pytest
from passmgr_advisors import SAMPLE_LOGS, DefaultAdvisor, DevelopmentAdvisor, ReleaseAdvisor

import passmgr
from benchmarks.unruly_advisors import RandomAdvisor, WorstAdvisor


def test_a_new_plugin_passes_its_test_and_offers_its_advisor(shell):
    shell.passmgr("new-plugin", "my-policy")
    tested = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=shell / "my-policy", capture_output=True, text=True
    )
    assert "1 passed" in tested.stdout
    assert (
        'my-policy = "passmgr_advisor_my_policy"'
        in (shell / "my-policy/pyproject.toml").read_text()
    )
    plugin = "my-policy/passmgr_advisor_my_policy/__init__.py"
    assert "advisors:  my-policy" in shell.passmgr("plugins", "--plugin", plugin).stdout
    assert "exists already" in shell.error("new-plugin", "my-policy")


def test_a_name_that_cannot_work_is_refused(shell):
    assert "cannot name a plugin" in shell.error("new-plugin", "2 fast", status=2)
    assert "installed already" in shell.error("new-plugin", "default")
    assert "pip would replace it" in shell.error("new-plugin", "msgpack")


@pytest.mark.parametrize(
    ("advisor", "options"),
    [
        (ReleaseAdvisor, {}),
        (DevelopmentAdvisor, {"explore": 0.5}),
        (RandomAdvisor, {"seed": 1}),
        (WorstAdvisor, {}),
    ],
)
def test_the_helper_passes_a_sound_advisor(advisor, options):
    passmgr.check_advisor(advisor, SAMPLE_LOGS, **options)


def test_the_helper_finds_an_advisor_that_is_not_deterministic():
    class Drifting(DefaultAdvisor):
        counter = itertools.count()

        def priority(self, interval, default):
            return default + next(self.counter)

    with pytest.raises(AssertionError, match="function 'mix': advisor 'default' is not determin"):
        passmgr.check_advisor(Drifting, SAMPLE_LOGS)


def test_the_helper_finds_an_illegal_answer():
    class Illegal(DefaultAdvisor):
        def choose_free_register(self, interval, order):
            return order[0].register

    with pytest.raises(AssertionError, match="not one of `order`"):
        passmgr.check_advisor(Illegal, SAMPLE_LOGS)
