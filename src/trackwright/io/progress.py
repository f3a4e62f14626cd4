"""Progress of long work. It is silent unless the command line switches it on."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")
log = logging.getLogger(__name__)

_SECONDS_BEFORE_BAR = 0.5
_SECONDS_BETWEEN_LINES = 30.0
_shown = ContextVar("shown", default=False)


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Pass `items` on, with a bar on a terminal and an occasional line in a log file. Loops may be nested."""
    if not _shown.get():
        return iter(items)
    if total is None and isinstance(items, Sized):
        total = len(items)
    return (_with_bar if sys.stderr.isatty() else _with_lines)(items, description, total or None)


@contextmanager
def showing_progress() -> Iterator[None]:
    token = _shown.set(True)
    try:
        yield
    finally:
        _shown.reset(token)
        if _bars.cache_info().currsize:
            _bars().stop()


def _with_lines(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            log.info("%s: %d%s", description, done, f" of {total}" if total else "")
            last = time.monotonic()


def _with_bar(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    task, due = None, time.monotonic() + _SECONDS_BEFORE_BAR
    try:
        for done, item in enumerate(items, 1):
            yield item
            if time.monotonic() > due:
                if task is None:
                    task = _bars().add_task(description, total=total, completed=done)
                    _bars().start()
                _bars().update(task, completed=done)
                due = time.monotonic() + 0.1
    finally:
        if task is not None:
            _bars().remove_task(task)
            if not _bars().tasks:
                _bars().stop()


@cache
def _bars() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty())
