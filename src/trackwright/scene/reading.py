"""Errors that name the file."""

from collections.abc import Iterator
from contextlib import contextmanager

from trackwright.core.errors import InputError
from trackwright.io.atomic import PathLike


@contextmanager
def reading(path: PathLike, meaning: str) -> Iterator[None]:
    """Whatever goes wrong while the file is parsed and checked becomes one message."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}") from error
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} cannot be read as {meaning}: {cause}") from error
