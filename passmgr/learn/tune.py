"""Searches options with Optuna's tree-structured Parzen estimator."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Final

from passmgr.core.pipeline.resolved import Pipeline
from passmgr.core.support.errors import PassmgrError, UsageError
from passmgr.driver.request import PipelineChoice
from passmgr.learn.evaluate import Comparison, compare
from passmgr.learn.jobs.batch import jobs_for
from passmgr.learn.jobs.contender import Compiler, Contender, contender_for
from passmgr.learn.jobs.corpus import Corpus
from passmgr.learn.jobs.executors import import_extra
from passmgr.learn.jobs.workers import WorkerChoice, progress, workers_for
from passmgr.learn.search_space import OptionRange, search_space

_ROUND: Final = 4  # trials that run side by side: not by -j, or the result would depend on that
_WIDE: Final = 100  # from this ratio of its bounds, a number is searched by its logarithm


@dataclass(frozen=True)
class Search:
    options: Sequence[str]
    trials: int
    seed: int
    objective: str  # a ratio of `Comparison`


@dataclass(frozen=True)
class Tuned:
    pipeline: Pipeline
    values: Mapping[str, Any]
    comparison: Comparison  # with the options as they were given


def tune(
    corpus: Corpus,
    choice: PipelineChoice,
    search: Search,
    placement: WorkerChoice,
    compiler: Compiler | None = None,
) -> Tuned:
    """The best trial, or the options as given if none beats them."""
    given = contender_for("given", choice, corpus.triples, compiler)
    subjects = (corpus.by_function() if given.steers_llvm else corpus).subjects
    count = len(subjects)
    pipeline = _only_pipeline(given)
    space = search_space(pipeline, search.options)
    study, distributions = _study(space, search.seed)
    with (
        workers_for(("tune", corpus.logs, given.recipes, space), placement) as workers,
        progress("tuning", count * (1 + search.trials)) as advance,
    ):
        baseline = workers.run(jobs_for(given, subjects), advance)
        start = {each.key: each.start for each in space}
        best = Tuned(pipeline, start, compare("tuned", subjects, baseline, baseline))
        if getattr(best.comparison, search.objective) is None:
            raise PassmgrError("these logs give the objective nothing to measure: all score 0.")
        if all(each.holds(each.start) for each in space):
            study.add_trial(_finished_trial(start, distributions))
        for done in range(0, search.trials, _ROUND):
            trials = [study.ask(distributions) for _ in range(min(_ROUND, search.trials - done))]
            choices = [_with_values(choice, trial.params) for trial in trials]
            contenders = [contender_for("tuned", one, corpus.triples, compiler) for one in choices]
            jobs = [job for each in contenders for job in jobs_for(each, subjects)]
            outcomes = workers.run(jobs, advance)
            for at, (trial, contender) in enumerate(zip(trials, contenders, strict=True)):
                result = compare("tuned", subjects, outcomes[at * count :][:count], baseline)
                study.tell(trial, getattr(result, search.objective))
                if getattr(result, search.objective) < getattr(best.comparison, search.objective):
                    best = Tuned(_only_pipeline(contender), trial.params, result)
    return best


def _only_pipeline(contender: Contender) -> Pipeline:
    if len({recipe.pipeline for recipe in contender.recipes.values()}) > 1:
        raise UsageError(
            f"the logs are of targets with different pipelines ({', '.join(contender.recipes)})."
            " Tune on one target's logs, or choose the pipeline with -p."
        )
    return next(iter(contender.pipelines.values()))


def _with_values(choice: PipelineChoice, values: Mapping[str, Any]) -> PipelineChoice:
    settings = [f"{key}={json.dumps(value)}" for key, value in values.items()]
    return replace(choice, settings=(*choice.settings, *settings))


def _study(space: Sequence[OptionRange], seed: int) -> tuple[Any, dict[str, Any]]:
    optuna = import_extra("optuna", "learn")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    kinds, distributions = optuna.distributions, {}
    for each in space:
        is_wide = each.low > 0 and each.high >= _WIDE * each.low
        if each.choices:
            distributions[each.key] = kinds.CategoricalDistribution(each.choices)
        elif each.is_whole:
            distributions[each.key] = kinds.IntDistribution(each.low, each.high, log=is_wide)
        else:
            distributions[each.key] = kinds.FloatDistribution(each.low, each.high, log=is_wide)
    return optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed)), distributions


def _finished_trial(values: Mapping[str, Any], distributions: Mapping[str, Any]) -> Any:
    optuna = import_extra("optuna", "learn")
    return optuna.trial.create_trial(params=values, distributions=distributions, value=1.0)
