"""A detector's boxes, kept by the content of the footage and the detector's settings."""

import hashlib
import json
import logging
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.cache import cache_folder

log = logging.getLogger(__name__)

_VERSION = 1


class DetectionCache:
    """One SQLite file for each footage and detector. Every frame is committed, so an interrupted run resumes."""

    def __init__(self, footage_digest: str, detector_key: str) -> None:
        key = hashlib.sha256(f"{footage_digest} {detector_key}".encode()).hexdigest()[:32]
        self.path = cache_folder() / "detections" / f"v{_VERSION}-{key}.sqlite"
        self._database: sqlite3.Connection | None = None
        try:
            self._database = _connect(self.path)
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)

    def about(self, ask: Callable[[], Any]) -> Any:
        """What the detector says of itself, as JSON gives it back. It is asked only if the cache does not know."""
        stored = self._run("SELECT json FROM about")
        if stored is None:
            stored = json.dumps(ask())
            self._run("INSERT INTO about VALUES (?)", stored)
        return json.loads(stored)

    def rows(self, images: dict[int, Image], detect: Callable[[list[Image]], list[Floats]]) -> list[Floats]:
        """The (N, 6) boxes of each numbered frame, from `detect` only where the cache lacks them."""
        stored = {number: self._run("SELECT boxes FROM frames WHERE number = ?", number) for number in images}
        if new := {number: image for number, image in images.items() if stored[number] is None}:
            for number, rows in zip(new, detect(list(new.values())), strict=True):
                stored[number] = rows.astype("<f8").tobytes()
                self._run("INSERT OR IGNORE INTO frames VALUES (?, ?)", number, stored[number])
        return [np.frombuffer(boxes, "<f8").reshape(-1, 6).copy() for boxes in stored.values()]

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _run(self, statement: str, *values: object) -> Any:
        try:
            row = self._database.execute(statement, values).fetchone() if self._database else None
        except sqlite3.Error as error:
            self._give_up(error)
            return None
        return row[0] if row else None

    def _give_up(self, error: Exception) -> None:
        """A full disk or a damaged cache must not end the run."""
        log.warning("The detections are not cached this time (%s: %s).", self.path, error)
        self.close()
        if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            self.path.unlink(missing_ok=True)


def _connect(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    database = sqlite3.connect(path, timeout=30, isolation_level=None)
    database.executescript(
        """
        PRAGMA synchronous = OFF;
        CREATE TABLE IF NOT EXISTS about (json TEXT NOT NULL);
        CREATE TABLE IF NOT EXISTS frames (number INTEGER PRIMARY KEY, boxes BLOB NOT NULL);
        """
    )
    return database
