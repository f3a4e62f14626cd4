"""Tracks in the world, as a table of parallel arrays and as CSV."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.core.errors import InputError
from trackwright.core.tables import _column
from trackwright.io.atomic import PathLike, atomic_path, check_destination
from trackwright.io.formats.columns import categories, floats, from_arrow
from trackwright.io.formats.csv import as_text
from trackwright.io.formats.delimited import write_delimited
from trackwright.scene.reading import NarrowTable, reading

_HEADER = ("frame", "id", "x", "y", "z", "time", "speed", "distance", "class_id", "class_name", "unplaced")
_TEXT = ("class_id", "class_name", "unplaced")


class Unplaced(IntEnum):
    """Why a row has no position."""

    NO = 0
    EDGE = 1
    """The image's edge cuts off the feet."""
    HORIZON = 2
    """The feet are near or above the horizon."""
    NO_POSE = 3
    """The camera's pose in this frame is not known."""


_REASONS = [reason.name.lower() for reason in Unplaced]


@dataclass(kw_only=True, eq=False)
class Trajectories:
    """Where each object is in each frame, one a row. It slices like NumPy, and what is not known is NaN."""

    frame: Integers = field(metadata={"dtype": np.int64})
    """Counted from 1."""
    id: Integers = field(metadata={"dtype": np.int64})
    position: Floats
    """(N, 3): x, y, z in metres."""
    time: Floats = _column(np.float64, np.nan)
    """In seconds."""
    speed: Floats = _column(np.float64, np.nan)
    """In metres a second."""
    distance: Floats = _column(np.float64, np.nan)
    """Metres covered since the object was first placed."""
    class_id: Integers = _column(np.int64, 0)
    unplaced: Integers = _column(np.int64, Unplaced.NO)
    class_names: dict[int, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.position = np.ascontiguousarray(self.position, np.float64).reshape(-1, 3)
        for name, dtype in ((column.name, column.metadata["dtype"]) for column in fields(self) if column.metadata):
            values = np.asarray(getattr(self, name), dtype)
            if values.ndim and len(values) != len(self):
                raise InputError(f"The column {name} must have one value for each position.")
            setattr(self, name, values if values.ndim else np.full(len(self), values))

    x = property(lambda self: self.position[:, 0])
    y = property(lambda self: self.position[:, 1])
    z = property(lambda self: self.position[:, 2])

    @property
    def placed(self) -> Mask:
        """Which rows have a position."""
        return np.asarray(np.isfinite(self.x + self.y))

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, rows: slice | ArrayLike) -> Self:
        index: Any = np.atleast_1d(rows) if isinstance(rows, int | np.integer) else rows
        return replace(self, **{name: values[index] for name, values in self.columns().items()})

    def columns(self) -> dict[str, Any]:
        return {name: values for name, values in vars(self).items() if name != "class_names"}

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        """Of one table or more."""
        joined = {name: np.concatenate([getattr(table, name) for table in tables]) for name in tables[0].columns()}
        return cls(**joined, class_names={key: name for table in tables for key, name in table.class_names.items()})

    def save(self, path: PathLike) -> None:
        """Write CSV, in which what is not known is left empty."""
        check_csv_destination(path)
        classes, codes = np.unique(self.class_id, return_inverse=True)
        labels = [self.class_names.get(number) for number in classes.tolist()]
        names = pa.array([as_text(label) if label else None for label in labels], pa.string())

        def columns(rows: slice) -> list[Any]:
            part = self[rows]
            measures = map(_rounded, (*part.position.T, part.time, part.speed, part.distance))
            reasons = pa.DictionaryArray.from_arrays(part.unplaced, _REASONS, mask=part.unplaced == Unplaced.NO)
            return [
                part.frame,
                part.id,
                *measures,
                part.class_id,
                pa.DictionaryArray.from_arrays(codes[rows], names),
                reasons,
            ]

        with atomic_path(path) as temporary:
            temporary.write_text(",".join(_HEADER) + "\n", newline="")
            write_delimited(temporary, len(self), columns)


def check_csv_destination(path: PathLike) -> None:
    if Path(path).suffix.lower() != ".csv":
        raise InputError(f"Cannot write {path}: this is written as CSV, so end the name in .csv.")
    check_destination(path)


def holds_trajectories(path: PathLike) -> bool:
    """Whether a file has positions in the world, and not boxes."""
    if Path(path).suffix.lower() not in (".csv", ".tsv", ".txt") or not Path(path).is_file():
        return False
    with reading(path, "a table"):
        keys = column_keys(NarrowTable(Path(path)).header)
    return {"x", "y"} <= set(keys) and not any(re.fullmatch(r".*(width|right|x2|xmax)|(bb.*)?w", key) for key in keys)


def read_trajectories(path: PathLike) -> Trajectories:
    """A CSV file with the columns frame, id, x, y and z, and any of the others that `Trajectories.save` writes."""
    with reading(path, "trajectories"):
        text = NarrowTable(Path(path))
        keys = ["id" if key in ("trackid", "track") else key for key in column_keys(text.header)]
        places = {name: keys.index(key) for name, key in zip(_HEADER, column_keys(_HEADER), strict=True) if key in keys}
        if not holds_trajectories(path) or not set(_HEADER[:4]) <= set(places):
            raise InputError("trajectories have the columns frame, id, x, y, z. `trackwright scene lift` makes them.")
        table = text.read(places, _TEXT)
        # As empty boxes, the rows get the checks of frames, identities and classes that tracks get.
        shared = table.select([name for name in ("frame", "id", "class_id", "class_name") if name in places])
        for corner in ("x1", "y1", "x2", "y2"):
            shared = shared.append_column(corner, pa.array(np.zeros(len(table))))
        tracks = replace(from_arrow(shared), locate=text.locate).tracks()
        others: dict[str, Any] = {key: table[key].to_numpy() for key in ("time", "speed", "distance") if key in places}
        if "unplaced" in places:
            codes, words = categories(table["unplaced"])
            others["unplaced"] = np.array([Unplaced.__members__.get(word.upper(), 0) for word in words], int)[codes]
        ground = floats(table, "x", "y")
        position = np.column_stack([ground, table["z"].to_numpy() if "z" in places else ground[:, 0] * 0])
        names = {number: name.removeprefix("'") for number, name in tracks.class_names.items()}
        return Trajectories(
            frame=tracks.frame, id=tracks.id, position=position, class_id=tracks.class_id, class_names=names, **others
        )


def column_keys(header: Sequence[str]) -> list[str]:
    """Names without their letter case, punctuation and units in brackets."""
    return [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name.lower()) for name in header]


def _rounded(values: Floats) -> pa.Array:
    return pa.array(values.round(5) + 0.0, mask=np.isnan(values))
