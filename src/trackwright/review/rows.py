"""Boxes as the editor holds and stores them: one structured array, a row for each box."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from trackwright.core.arrays import Records
from trackwright.core.tables import Detections, Tracks

ROW = np.dtype(
    [
        ("frame", "<i8"),
        ("id", "<i8"),
        ("serial", "<i8"),  # names the box through changes of identity and place; 0 until it is saved
        ("box", "<f8", 4),
        ("score", "<f8"),
        ("class_id", "<i8"),
        ("link_confidence", "<f8"),
        ("detection_index", "<i4"),
        ("filled", "?"),
        ("key", "?"),  # a keyframe: a person put the box here
        ("held", "?"),  # an edit rests on this box, so tracking again leaves it as it is
        ("classed", "?"),  # a person chose the class
    ]
)
"""Project files hold these bytes, so a change here is a new format version."""
NO_ROWS = np.zeros(0, ROW)


def new_rows(count: int, **columns: Any) -> Records:
    rows = np.zeros(count, ROW)
    for name, values in ({"score": 1, "link_confidence": np.nan, "detection_index": -1} | columns).items():
        rows[name] = values
    return rows


def changed(rows: Records, **columns: Any) -> Records:
    """A copy with these columns set."""
    rows = joined([rows])
    for name, values in columns.items():
        rows[name] = values
    return rows


def joined(parts: Iterable[Records]) -> Records:
    # Many times quicker than `np.concatenate`, which compares the parts' types field by field.
    return np.frombuffer(bytearray().join(part.tobytes() for part in parts), ROW)


def between(track: Records, first: float, last: float) -> Records:
    """Of rows in order of frame, those from frame `first` to frame `last`."""
    frames = track["frame"]
    return track[frames.searchsorted(int(first)) : frames.searchsorted(int(last), "right")]


def by_frame(rows: Records) -> Records:
    return rows.take(rows["frame"].argsort(kind="stable"))


def by_track(rows: Records) -> Records:
    """In order of identity, and then of frame."""
    steps = np.diff(rows["id"])
    if ((steps > 0) | ((steps == 0) & (np.diff(rows["frame"]) > 0))).all():
        return rows
    return rows.take(np.lexsort((rows["frame"], rows["id"])))


def each_track(rows: Records) -> Iterator[tuple[int, Records]]:
    rows = by_track(rows)
    starts = np.flatnonzero(np.diff(rows["id"], prepend=rows["id"][:1] - 1)).tolist()
    for identity, start, stop in zip(rows["id"][starts].tolist(), starts, [*starts[1:], len(rows)], strict=False):
        yield identity, rows[start:stop]


def from_table(table: Detections) -> Records:
    return new_rows(len(table), **table.columns())


def to_tracks(rows: Records, class_names: dict[int, str] | None = None) -> Tracks:
    shared = ("frame", "id", "box", "score", "class_id", "link_confidence", "detection_index", "filled")
    return Tracks(**{name: rows[name].copy() for name in shared}, class_names=class_names or {})


def to_detections(rows: Records, class_names: dict[int, str] | None = None) -> Detections:
    shared = ("frame", "box", "score", "class_id")
    return Detections(**{name: rows[name].copy() for name in shared}, class_names=class_names or {})
