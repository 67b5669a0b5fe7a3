"""Where jobs run: in processes of this machine, or on a Dask cluster."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from importlib import import_module
from typing import Any, Final

from passmgr.core.support.errors import PassmgrError

_CONNECT_SECONDS: Final = 10
_FIRST_WORKER_SECONDS: Final = 60


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise PassmgrError(
            f"this needs {module}, which cannot be imported ({error})."
            f" Install it with: pip install 'passmgr[{extra}]'"
        ) from None


@contextmanager
def process_pool(count: int) -> Iterator[Executor]:
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _prepare_worker)
    try:
        yield pool
    except BaseException as error:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()  # or we would wait for its job
        if isinstance(error, BrokenProcessPool):
            raise PassmgrError(
                "a worker process died. The same command resumes the work; with -j 1 it runs in"
                " one process."
            ) from None
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it
    gc.freeze()
    gc.set_threshold(200_000, 5, 5)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGKILL)


@contextmanager
def dask_cluster(address: str) -> Iterator[Executor]:
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, OverflowError) as error:
        raise PassmgrError(f"cannot reach a Dask scheduler at '{address}': {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except (TimeoutError, distributed.TimeoutError):
            raise PassmgrError(f"the Dask scheduler at '{address}' has no workers.") from None
        try:
            yield client.get_executor(pure=False)
        except (PassmgrError, OSError):
            raise
        except Exception as error:  # lost workers, a lost scheduler, a worker without passmgr
            raise PassmgrError(
                f"the Dask cluster at '{address}' failed: {type(error).__name__}: {error}\n"
                "Each worker needs this passmgr and its plugins. The same command resumes the work."
            ) from error
