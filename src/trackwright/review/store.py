"""The project file: one SQLite database with the tracks as loaded and a log of edits."""

import json
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from trackwright.core.arrays import Records
from trackwright.core.errors import InputError
from trackwright.io.atomic import atomic_path
from trackwright.review.board import Change
from trackwright.review.rows import ROW

SUFFIX = ".review"
MAX_BOXES = 5_000_000
"""An edit that replaces them all still fits in a row of SQLite."""
_APPLICATION, _VERSION = int.from_bytes(b"TWrv"), 1
_SCHEMA = f"""
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {_VERSION};
    CREATE TABLE head (revision TEXT NOT NULL, position INTEGER NOT NULL);  -- the edits after `position` are undone
    CREATE TABLE detections (rows BLOB NOT NULL);
    CREATE TABLE edits (  -- edit 0 adds the tracks as they were loaded
        number INTEGER PRIMARY KEY, time TEXT DEFAULT CURRENT_TIMESTAMP, title TEXT NOT NULL, notes TEXT NOT NULL,
        model BLOB, removed BLOB NOT NULL, added BLOB NOT NULL
    );
"""


class StaleError(InputError):
    """The project has changed since the caller last saw it."""

    def __init__(self) -> None:
        super().__init__("The project was changed in another tab or window, so this edit was not made.")


class SaveError(InputError):
    """The file cannot be used now, but trying again may work."""


class Entry(NamedTuple):
    title: str
    notes: dict[str, Any]
    has_model: bool


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise InputError(f"{path} does not exist")
        with _connected(self.path) as database:
            application, version = database.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version"
            ).fetchone()
        if application != _APPLICATION:
            raise InputError(f"{path} is not a review project")
        if version != _VERSION:
            raise InputError(f"{path} has format version {version}, and this Trackwright reads version {_VERSION}")

    @classmethod
    def create(cls, path: Path, start: Change, detections: Records) -> "Store":
        check_size(start.added)
        check_size(detections)
        with atomic_path(path) as temporary:
            temporary.touch()
            with _connected(temporary) as database:
                database.executescript(_SCHEMA)
                database.execute("INSERT INTO head VALUES (?, 0)", [new_revision()])
                database.execute("INSERT INTO detections VALUES (?)", [detections.tobytes()])
                _log(database, 0, start)
        return cls(path)

    def head(self) -> tuple[str, int]:
        """The revision, and the number of the last edit in force."""
        revision, position = self._one("SELECT revision, position FROM head")
        return revision, position

    def entries(self) -> list[Entry]:
        with _connected(self.path) as database:
            found = database.execute("SELECT title, notes, length(model) FROM edits ORDER BY number").fetchall()
        return [Entry(title, json.loads(notes), bool(size)) for title, notes, size in found]

    def rows(self, first: int, last: int) -> Iterator[tuple[Records, Records]]:
        """What each of these edits removed and added."""
        with _connected(self.path) as database:
            query = "SELECT removed, added FROM edits WHERE number BETWEEN ? AND ? ORDER BY number"
            for removed, added in database.execute(query, [first, last]):
                yield np.frombuffer(removed, ROW), np.frombuffer(added, ROW)

    def model(self, number: int) -> bytes:
        return bytes(self._one("SELECT model FROM edits WHERE number = ?", number)[0])

    def detections(self) -> Records:
        return np.frombuffer(self._one("SELECT rows FROM detections")[0], ROW)

    def advance(self, base: str, revision: str, position: int, change: Change | None = None) -> None:
        """Move the head, if it is still at `base`. A `change` becomes edit `position`, in place of undone ones."""
        with _connected(self.path) as database:
            query = "UPDATE head SET revision = ?, position = ? WHERE revision = ?"
            if not database.execute(query, [revision, position, base]).rowcount:
                raise StaleError
            if change:
                database.execute("DELETE FROM edits WHERE number >= ?", [position])
                _log(database, position, change)

    def _one(self, query: str, *values: Any) -> Any:
        with _connected(self.path) as database:
            return database.execute(query, values).fetchone()


def new_revision() -> str:
    return secrets.token_hex(8)


def check_size(rows: Records) -> None:
    if len(rows) > MAX_BOXES:
        raise InputError(f"A review project holds up to {MAX_BOXES:,} boxes, and these are {len(rows):,}.")


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction. The file is opened for each, so that nothing is saved into one that has been deleted."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True)) as database, database:
            yield database
    except sqlite3.OperationalError as error:
        raise SaveError(f"Cannot use {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is damaged, or is not a review project: {error}") from error


def _log(database: sqlite3.Connection, number: int, change: Change) -> None:
    database.execute(
        "INSERT INTO edits (number, title, notes, model, removed, added) VALUES (?, ?, ?, ?, ?, ?)",
        [
            number,
            change.title,
            json.dumps(change.notes),
            change.model,
            change.removed.tobytes(),
            change.added.tobytes(),
        ],
    )
