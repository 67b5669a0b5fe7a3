"""The shipped model for LLVM's greedy, on the kinds of function on which a model can lose."""

import json
from collections import defaultdict

import pytest

from passmgr import Model
from tests.support.command import shell_with_hello
from tests.support.steering import CROWDED, advisor_of, steer, stock
from tests.support.tools import REPOSITORY, require_llvm

SHIPPED = REPOSITORY / "plugins/advisors/passmgr_advisors/llvm_model.json"
RELEASE = ("--advisor", "release")
# Greedy finds some of these values cheaper to spill than to keep in a callee-saved register.
RARE_CALLS = """
    void call(void);
    void update(long *p, long *q) {
      long a = p[0], b = p[1], c = p[2], d = p[3], e = p[6];
      if (q[0]) { q[3] ^= d; q[0] ^= a; q[1] ^= b; q[6] ^= e; q[2] ^= c; return; }
      if (q[1] == 7) { call(); q[1] ^= b; q[2] ^= c; }
    }
"""


def loop_nest(depth):
    """Each loop keeps three values alive. The innermost one reads those of the loop around it."""
    body = "for (long k = 0; k < *n; k++) q[k] = (p[k] + a) ^ (p[k + 1] + b) ^ (p[k + 2] + c);"
    for level in reversed(range(depth)):
        head = f"for (long i = 0; i < n[{level}]; i++)"
        body = f"{head} {{ long a = p[i], b = q[i], c = a * b; {body} q[a] += b ^ c; }}"
    return f"void nest(long *p, long *q, long *n) {{ {body} }}"


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    require_llvm(22)
    shell = shell_with_hello(tmp_path_factory.mktemp("model"))
    shell.write("calls.c", RARE_CALLS)
    shell.write("nest.c", loop_nest(8))
    return shell


def score(shell, source, *options):
    flags = ("-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops")
    done = steer(shell, "x", *options, "--json", source=source, flags=flags)
    return json.loads(done.stdout)["score"]


def release_with(shell, methods):
    options = advisor_of(shell, methods)
    source = (shell / "mine.py").read_text()
    source = source.replace("import DefaultAdvisor", "import DefaultAdvisor, ReleaseAdvisor")
    shell.write("mine.py", source.replace("Mine(DefaultAdvisor)", "Mine(ReleaseAdvisor)"))
    return options


def test_it_does_not_lose_where_frequencies_pass_the_cap_of_the_features(shell):
    assert score(shell, "nest.c", *RELEASE) <= 1.05 * score(shell, "nest.c")


def test_it_queues_by_weight_and_what_a_split_leaves_over_after_the_rest(shell):
    spy = """
        def priority(self, interval, default):
            answer = super().priority(interval, default)
            is_first_in_block = interval.is_local and interval.stage == "assign"
            kind = "local" if is_first_in_block else interval.stage
            print("queued", kind, interval.weight, answer, default)
            return answer
    """
    plain = {**json.loads(SHIPPED.read_text()), "weights": {"priority": {}}}
    shell.write("plain.json", json.dumps(plain))
    mine = (*release_with(shell, spy), "--set", "model=plain.json")
    queued = defaultdict(list)
    for source in (CROWDED, "nest.c"):
        for line in steer(shell, "x", *mine, source=source).stderr.splitlines():
            if line.startswith("queued "):
                _, kind, *numbers = line.split()
                queued[kind].append(tuple(map(float, numbers)))
    assert {answer == default for _, answer, default in queued["local"]} == {True}
    stages = [sorted(queued[stage]) for stage in ("split", "spill", "assign")]
    assert all(stages)
    answers = [answer for stage in stages for _, answer, _ in stage]
    assert answers == sorted(answers)


def test_an_interval_that_is_not_worth_a_callee_saved_register_evicts_nothing(shell):
    evicting = """
        def try_find_eviction_candidate(self, interval, order, limit, fixed):
            advisor = DefaultAdvisor if limit else ReleaseAdvisor
            return advisor.try_find_eviction_candidate(self, interval, order, limit, fixed)
    """
    mine = release_with(shell, evicting)
    assert score(shell, "calls.c", *RELEASE) < score(shell, "calls.c", *mine)


def test_it_has_few_weights():
    """Those that training leaves to chance decide wherever the others tie."""
    weights = Model.load(SHIPPED).weights
    assert sum(weight != 0 for scorer in weights.values() for weight in scorer.values()) <= 16


def test_its_export_gives_the_python_advisors_bytes(shell):
    shell.passmgr("export", *RELEASE, "--llvm", "22", "-o", "export")
    for source in ("calls.c", "nest.c", CROWDED):
        steer(shell, "python", *RELEASE, source=source)
        stock(shell, "native", "@export/flags", source=source)
        assert shell.same("native.o", "python.o")


def test_development_gives_stock_bytes_without_a_model_and_releases_with_one(shell):
    development = ("--advisor", "development")
    stock(shell, "stock", source="calls.c")
    steer(shell, "plain", *development, source="calls.c")
    assert shell.same("plain.o", "stock.o")
    steer(shell, "release", *RELEASE, source="calls.c")
    steer(shell, "tried", *development, "--set", f"model={SHIPPED}", source="calls.c")
    assert shell.same("tried.o", "release.o")
