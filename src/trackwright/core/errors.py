"""The error that users can cause."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something that the caller gave cannot be used. The message names the cause, and is shown as it is."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into the command that installs it."""
    try:
        yield
    except ImportError as error:
        command = f'{sys.executable} -m pip install "trackwright[{extra}]"'  # It adds to what is installed.
        raise InputError(f"{purpose} needs the '{extra}' extra ({error}). Run: {command}") from error
