"""Which results are done and unchanged. A receipt in the cache folder says what each was made from."""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from trackwright.core.cache import cache_folder
from trackwright.core.errors import InputError
from trackwright.io.atomic import atomic_path

log = logging.getLogger(__name__)

_VERSION = 1


class FileState(NamedTuple):
    path: str
    size: int
    modified_ns: int
    changed_ns: int
    """A copy can keep the time of modification, but not this."""


class Receipt:
    """For `outputs`, made from what `recipe` describes. A receipt that is lost only means that work is done again."""

    def __init__(self, outputs: Sequence[Path], recipe: str) -> None:
        self._outputs, self._recipe = outputs, recipe
        self._path = cache_folder() / "receipts" / f"v{_VERSION}-{_hashed(outputs[0].resolve())}.json"

    def read(self) -> tuple[int, int] | None:
        """The numbers of tracks and of boxes, if the outputs are as they were left and the recipe is the same."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(self._path.read_text())
            if stored["key"] == self._key() and all(path.exists() for path in self._outputs):
                return stored["tracks"], stored["boxes"]
        return None

    def write(self, tracks: int, boxes: int) -> None:
        try:
            with atomic_path(self._path) as temporary:
                temporary.write_text(json.dumps({"key": self._key(), "tracks": tracks, "boxes": boxes}))
        except InputError as error:
            log.warning("%s will be made again next time. %s", self._outputs[0], error)

    def _key(self) -> str:
        return _hashed((self._recipe, stamp(self._outputs)))


def stamp(paths: Iterable[Path]) -> str:
    """Changes with any of the files, or of those in the folders. It reads none, since archives are large."""
    return _hashed([state for path in paths for state in file_states(path.absolute())])


def version() -> str:
    """Changes with Trackwright's code or built-in models, even where the version's number stays."""
    package = Path(__file__).parents[1]
    return stamp(sorted(path for pattern in ("*.py", "*.safetensors") for path in package.rglob(pattern)))


def file_states(path: Path) -> Iterator[FileState]:
    """Of a file, or of those in a folder."""
    with suppress(OSError):
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            if file.is_file():
                state = file.stat()
                yield FileState(str(file), state.st_size, state.st_mtime_ns, state.st_ctime_ns)


def _hashed(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
