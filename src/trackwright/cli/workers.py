"""The processes behind `--jobs`."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from trackwright.cli.messages import show_log


@contextmanager
def workers(count: int) -> Iterator[Executor | None]:
    """A pool of `count` processes that Ctrl-C stops cleanly, or None where this process is enough."""
    if count <= 1:
        yield None
        return
    threads = max(1, (os.cpu_count() or 1) // count)
    with _Pool(count, multiprocessing.get_context("spawn"), _start, (threads,)) as pool:
        try:
            yield pool
        except BaseException:
            for process in multiprocessing.active_children():
                process.terminate()
            raise


class _Pool(ProcessPoolExecutor):
    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(_until_terminated, function, *args, **kwargs)


def _start(threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    show_log()


def _until_terminated(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """On termination, let `function` tidy its files, and then exit where a worker would take up the next task."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return function(*args, **kwargs)
    except KeyboardInterrupt:
        os._exit(130)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
