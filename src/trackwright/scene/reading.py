"""What the readers of cameras, marks and trajectories share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trackwright.core.errors import InputError
from trackwright.io.atomic import PathLike
from trackwright.io.files import decode
from trackwright.io.formats.delimited import Delimited

_MAX_BYTES = 16_000_000


class NarrowTable(Delimited):
    """A table whose header may name fewer columns than any table of boxes has."""

    def _find_start(self, head: list[tuple[int, list[str]]]) -> None:
        super()._find_start(head)
        above = [cells for line, cells in head if line <= self._skipped]
        if not self.header and above and sum(any(map(str.isalpha, cell)) for cell in above[-1]) == len(self.first):
            self.header = above[-1][: len(self.first)]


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


def small_file(path: PathLike) -> bytes:
    with Path(path).open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    if not data.strip():
        raise InputError("it is empty.")
    if len(data) > _MAX_BYTES:
        raise InputError(f"it is above the limit of {_MAX_BYTES // 10**6} MB for a file of a camera or of marks.")
    return data


def small_text(path: PathLike) -> str:
    return re.sub("\r\n?", "\n", decode(small_file(path)).strip())
