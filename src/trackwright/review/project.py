"""An open review project: its tracks and notes, with undo and redo. Nothing changes until it is on disk."""

import logging
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from trackwright.core.arrays import Integers, Mask, Records
from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.sources import Source, find_source
from trackwright.review.board import Board, Change
from trackwright.review.rows import NO_ROWS, by_frame, joined, to_tracks
from trackwright.review.store import Entry, Store, new_revision

if TYPE_CHECKING:
    from trackwright.tracking.model import Model

log = logging.getLogger(__name__)


class Project:
    """One thread at a time may use it. `source` is for a recording that has moved since the project was made."""

    def __init__(self, path: str | PathLike[str], source: Source | None = None) -> None:
        self.store = Store(Path(path))
        self.load()
        self.fps: float = self.note("fps")
        self.source = source or self._stored_source()

    def load(self) -> None:
        self.revision, self.position = self.store.head()
        self.log = self.store.entries()
        self.board = Board(NO_ROWS)
        for removed, added in self.store.rows(0, self.position):
            self.board.apply(removed, added)

    def commit(self, change: Change, revision: str | None = None) -> list[int]:
        """Like `undo` and `redo`, it gives the project a new `revision` and returns the identities that changed."""
        number_rows(change.added, len(self.board.owners))
        self._advance(self.position + 1, revision, change)
        self.log[self.position :] = [Entry(change.title, change.notes, change.model is not None)]
        return self.board.apply(change.removed, change.added)

    def undo(self, revision: str | None = None) -> list[int]:
        if not self.position:
            raise InputError("There is nothing to undo.")
        [(removed, added)] = self.store.rows(self.position, self.position)
        self._advance(self.position - 1, revision)
        return self.board.apply(added, removed)

    def redo(self, revision: str | None = None) -> list[int]:
        if self.position + 1 == len(self.log):
            raise InputError("There is nothing to redo.")
        [(removed, added)] = self.store.rows(self.position + 1, self.position + 1)
        self._advance(self.position + 1, revision)
        return self.board.apply(removed, added)

    def _advance(self, position: int, revision: str | None, change: Change | None = None) -> None:
        revision = revision or new_revision()
        self.store.advance(self.revision, revision, position, change)
        self.revision, self.position = revision, position

    def noted_at(self, name: str) -> list[int]:
        """The edits in force that have this note."""
        return [number for number in range(self.position + 1) if name in self.log[number].notes]

    def note(self, name: str, default: Any = None) -> Any:
        """The value that the latest edit to set it gave it."""
        numbers = self.noted_at(name)
        return self.log[numbers[-1]].notes[name] if numbers else default

    @property
    def class_names(self) -> dict[int, str]:
        return {int(number): name for number, name in self.note("class_names").items()}

    @property
    def length(self) -> int:
        return int(max(self.note("length"), self.board.last_frame, 1))

    @property
    def reviewed(self) -> list[list[int]]:
        """First and last frames of the ranges in which a person vouches for everything, in order and apart."""
        return list(self.note("reviewed", []))

    def is_reviewed(self, frames: Integers) -> Mask:
        edges = (np.array(self.reviewed, int).reshape(-1, 2) + np.array([0, 1])).ravel()
        return np.asarray(np.searchsorted(edges, frames, "right") % 2 == 1)

    def tracks(self) -> Tracks:
        return to_tracks(by_frame(self.board.rows()), self.class_names)

    def discarded(self) -> Records:
        """The boxes that a person deleted or moved, as they were before."""
        start, by_tracker, found = self.noted_at("loaded")[-1], self.noted_at("tracked"), []
        for number, (removed, added) in enumerate(self.store.rows(start + 1, self.position), start + 1):
            if number not in by_tracker:
                _, old, new = np.intersect1d(removed["serial"], added["serial"], return_indices=True)
                found.append(np.delete(removed, old[(removed["box"][old] == added["box"][new]).all(1)]))
        return joined(found)

    def model_file(self) -> bytes | None:
        """None stands for the method's own model."""
        numbers = [number for number in range(self.position + 1) if self.log[number].has_model]
        return self.store.model(numbers[-1]) if numbers else None

    @property
    def source_path(self) -> Path:
        """Where the source was, as seen from the project, when that was made."""
        return self.store.path.resolve().parent / str(self.note("source"))

    def _stored_source(self) -> Source:
        path = self.source_path
        if path.exists():
            return find_source(path, self.note("given_fps"))
        log.warning("%s is gone, so there are boxes alone. If it has moved, give it as SOURCE with --project.", path)
        return Source(self.note("name"), path, given_fps=self.fps)


def number_rows(rows: Records, first: int) -> None:
    """Give serial numbers to the rows that have none."""
    new = rows["serial"] == 0
    rows["serial"][new] = first + np.arange(new.sum())


def model_bytes(model: "Model") -> bytes:
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model.safetensors")
        return path.read_bytes()


def model_from(data: bytes) -> "Model":
    from trackwright.tracking.model import Model

    with TemporaryDirectory() as folder:
        (path := Path(folder) / "model.safetensors").write_bytes(data)
        return Model.load(path)
