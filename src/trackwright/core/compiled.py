"""Numba compilation, cached outside the package so that a read-only install works."""

import hashlib
import inspect
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from trackwright.core.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])
log = logging.getLogger(__name__)


def compiled(function: Function, *, allocates: bool = True) -> Function:
    """Compile `function` on first use. It may call compiled code of its own layer and of `core`."""
    # Numba notices edits to a function's own file only, so the cache is named after all it may call.
    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder() / "compiled" / _fingerprint(Path(inspect.getfile(function)).parent))
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=allocates)(function))
    finally:
        numba.config.CACHE_DIR = usual


def lean(function: Function) -> Function:
    """Like `compiled`, for a function that makes and returns no array. Arrays then cost almost nothing to pass."""
    return compiled(function, allocates=False)


def inner(function: Function) -> Function:
    """Like `compiled`, for a function that only compiled code calls. It compiles in half the time."""
    return _inner(function, fastmath=False, _nrt=True)


def fast(function: Function) -> Function:
    """Like `inner`, where the last bit of a result is worth less than speed. NaN and infinity keep their meaning.

    It counts no references, so it must neither make an array nor return one, even inside a tuple.
    """
    rounding = {"arcp", "contract", "nsz", "reassoc"}
    return _inner(function, fastmath=rounding, forceinline=True, _nrt=False)


def _inner(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy", **options)(function)
    # Numba would compile it anew for each constant that it is given, even for the 0 that a counter starts from.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: template(tuple(map(numba.types.unliteral, kinds)), named)
    return cast(Function, dispatcher)


def unchecked(function: Function, *examples: Any) -> Function:
    """A `compiled` function for arguments of exactly these types and layouts, which saves checking them each call."""
    return cast(Function, cast(Any, function).compile(tuple(map(numba.typeof, examples))))


@cache
def _fingerprint(folder: Path) -> str:
    core = Path(__file__).parent
    layer = core.parent / folder.relative_to(core.parent).parts[0]
    sources = sorted({*layer.rglob("*.py"), *core.rglob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


class _Notice(event.Listener):
    """Explains the wait, once."""

    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith("trackwright."):
            self.given = True
            log.info("Compiling for this machine. This happens once and takes up to half a minute.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
