"""Runs jobs, wherever the user wants them, and remembers those that are done."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from passmgr.learn.jobs.batch import Batch, Outcome, run_job
from passmgr.learn.jobs.checkpoint import Checkpoint
from passmgr.learn.jobs.executors import dask_cluster, process_pool
from passmgr.learn.jobs.progress import Advance
from passmgr.learn.training_log import TrainingLog


@dataclass(frozen=True)
class WorkerChoice:
    processes: int = 1
    scheduler: str | None = None


class Workers:
    def __init__(
        self, executor: Executor | None, checkpoint: Checkpoint, cleanup: ExitStack
    ) -> None:
        self._executor = executor
        self._checkpoint = checkpoint
        self._cleanup = cleanup
        self._training_logs: dict[str, TrainingLog] = {}

    def run(self, jobs: Iterable[Batch], advance: Advance) -> list[Outcome]:
        """The outcomes of all jobs, in order."""
        jobs = list(jobs)
        done: dict[Batch, list[Outcome]] = {}
        for job in jobs:
            if (outcomes := self._checkpoint.get(job)) is not None:
                done[job] = outcomes
        pending = [job for job in dict.fromkeys(jobs) if job not in done]
        advance(sum(len(job.entries) for job in jobs) - sum(len(job.entries) for job in pending))
        for job, outcomes in self._finished(pending):
            self._checkpoint.put(job, outcomes)
            done[job] = outcomes
            advance(len(outcomes))
        for job in dict.fromkeys(jobs):
            done[job] = [self._keep_episodes(outcome) for outcome in done[job]]
        return [outcome for job in jobs for outcome in done[job]]

    def _keep_episodes(self, outcome: Outcome) -> Outcome:
        for path, line in outcome.episodes:
            if path not in self._training_logs:
                self._training_logs[path] = self._cleanup.enter_context(TrainingLog(path))
            self._training_logs[path].add_line(line)
        return outcome._replace(episodes=())

    def _finished(self, jobs: list[Batch]) -> Iterator[tuple[Batch, list[Outcome]]]:
        if self._executor is None:
            for job in jobs:
                yield job, run_job(job)
        else:
            futures = {self._executor.submit(run_job, job): job for job in jobs}
            for future in as_completed(futures):
                yield futures[future], future.result()


@contextmanager
def workers_for(identity: object, placement: WorkerChoice) -> Iterator[Workers]:
    """Unless the block succeeds, a later one of the same `identity` goes on from its results."""
    checkpoint = Checkpoint(identity)
    if len(checkpoint):
        print(f"passmgr: resuming after {len(checkpoint)} finished jobs", file=sys.stderr)
    succeeded = False
    try:
        with ExitStack() as cleanup:
            executor = None
            if placement.scheduler is not None:
                executor = cleanup.enter_context(dask_cluster(placement.scheduler))
            elif placement.processes > 1:
                executor = cleanup.enter_context(process_pool(placement.processes))
            yield Workers(executor, checkpoint, cleanup)
        succeeded = True
    finally:
        checkpoint.close(keep=not succeeded)
