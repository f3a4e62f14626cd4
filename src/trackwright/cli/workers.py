"""The executor behind `--jobs` and `--cluster`."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from importlib import import_module
from typing import Annotated, Any

import typer

from trackwright.cli.messages import show_log
from trackwright.core.errors import InputError, needs_extra
from trackwright.io.progress import showing_progress

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 10


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _count(given: str | int) -> int:
    if str(given).lower() == "all":
        return _cores()
    if not str(given).isdecimal() or not int(given):
        raise typer.BadParameter("Give a number from 1 up, or 'all'.")
    return int(given)


Jobs = Annotated[
    int, typer.Option(metavar="N", parser=_count, help="How many processes share the work, or 'all' for one a core.")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, whose workers take the place of --jobs.")
]


@contextmanager
def workers(jobs: int, cluster: str | None = None, *, isolated: bool = False) -> Iterator[Executor | None]:
    """The cluster's executor, or one of `jobs` processes that Ctrl-C stops cleanly, or None for work in this process.

    If `isolated`, even one job gets a process, so that a task that crashes it does not end the others.
    """
    if cluster is None and jobs <= 1 and not isolated:
        yield None
        return
    with _Processes(jobs) if cluster is None else _Cluster(cluster) as executor:
        yield executor


class _Processes(ThreadPoolExecutor):
    """Each thread hands its tasks to a process of its own. In a common pool, one death would fail every task."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._count, self._own, self._lock, self._closed = count, threading.local(), threading.Lock(), False
        self._pools: list[ProcessPoolExecutor] = []

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._run, partial(function, *args, **kwargs))

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type:
            with self._lock:
                self._closed = True
            for process in multiprocessing.active_children():
                process.terminate()
        self.shutdown(cancel_futures=True)
        with ThreadPoolExecutor(self._count) as side_by_side:
            side_by_side.map(ProcessPoolExecutor.shutdown, self._pools)

    def _run(self, task: Callable[[], Any]) -> Any:
        """A death may have had nothing to do with the task, so it gets a second try."""
        for _ in range(2):
            with suppress(BrokenExecutor):
                return self._hand_over(task).result()
            self._own.pool = None
        raise InputError("The worker process died twice on this task. It crashed, or ran out of memory.")

    def _hand_over(self, task: Callable[[], Any]) -> Future[Any]:
        with self._lock:
            if self._closed:
                raise BrokenExecutor
            if not getattr(self._own, "pool", None):
                threads = max(1, _cores() // self._count)
                self._own.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (threads,))
                self._pools.append(self._own.pool)
            future: Future[Any] = self._own.pool.submit(_until_terminated, task, self._count == 1)
            return future


class _Cluster(Executor):
    """Dask gives the tasks of a worker that dies to the others."""

    def __init__(self, address: str) -> None:
        with needs_extra("cluster", "--cluster"):
            dask, distributed = import_module("dask"), import_module("distributed")

        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})  # Tasks carry their recordings.
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
        self._client.forward_logging("trackwright")
        if not self._client.nthreads():
            log.info("The cluster has no worker yet. Waiting for one.")
        self._executor: Executor = self._client.get_executor(pure=False)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        # As one callable, or Dask would search the arguments for its own objects and rebuild them.
        return self._executor.submit(partial(function, *args, **kwargs))

    def __exit__(self, _: object, error: object, __: object) -> None:
        logging.getLogger("distributed.client").disabled = True  # It logs a traceback if the scheduler is gone.
        self._client.close()
        if isinstance(error, CancelledError):
            raise InputError("The cluster's scheduler was lost, or it cancelled the work.") from None


def _start(threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    show_log()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _until_terminated(task: Callable[[], Any], alone: bool) -> Any:
    """On termination, let `task` tidy its files, and then exit where a worker would take up the next one."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with showing_progress() if alone else nullcontext():
            return task()
    except KeyboardInterrupt:
        os._exit(130)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
