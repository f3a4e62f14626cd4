"""Detections and tracks as tables of parallel arrays that slice like NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from importlib import import_module
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.core.errors import InputError


def _column(dtype: type, fill: float) -> Any:
    """A column that may be left out or given as one value for every row."""
    return field(default=fill, metadata={"dtype": dtype})


@dataclass(kw_only=True, eq=False)
class Detections:
    """Boxes in a recording, one a row."""

    frame: Integers = field(metadata={"dtype": np.int64})
    """Counted from 1."""
    box: Floats
    """(N, 4): x1, y1, x2, y2."""
    score: Floats = _column(np.float64, 1.0)
    """On the detector's own scale. In ground truth, 0 marks a row to ignore."""
    class_id: Integers = _column(np.int64, 0)
    class_names: dict[int, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.box = np.ascontiguousarray(self.box, np.float64).reshape(-1, 4)
        for column in fields(self):
            if "dtype" in column.metadata:
                values = np.asarray(getattr(self, column.name), column.metadata["dtype"])
                setattr(self, column.name, values if values.ndim else np.full(len(self.box), values))
        if any(len(values) != len(self.box) for values in self.columns().values()):
            raise InputError("The columns of a table must have one value for each box.")

    def __len__(self) -> int:
        return len(self.box)

    def __getitem__(self, rows: slice | ArrayLike) -> Self:
        index: Any = [rows] if isinstance(rows, int | np.integer) else rows
        changes: dict[str, Any] = {name: values[index] for name, values in self.columns().items()}
        return replace(self, **changes)

    def columns(self) -> dict[str, np.ndarray]:
        return {name: values for name, values in vars(self).items() if isinstance(values, np.ndarray)}

    def by_frame(self) -> Self:
        """The rows in order of frame, and otherwise as they were."""
        return self if (np.diff(self.frame) >= 0).all() else self[np.argsort(self.frame, kind="stable")]

    def edges(self, frames: Integers) -> Integers:
        """For a table in order of frame, whose frames are all among the ascending `frames`:
        the rows of `frames[i]` are `edges[i]:edges[i + 1]`."""
        return np.append(np.searchsorted(self.frame, frames), len(self))

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        if not tables:
            empty: dict[str, Any] = {column.name: [] for column in fields(cls) if "dtype" in column.metadata}
            return cls(box=np.empty((0, 4)), **empty)
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(table, name) for table in tables]) for name in tables[0].columns()
        }
        return replace(tables[0], **joined)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the table in the format that the extension names."""
        # The one call against the flow of imports: users expect a table to save itself.
        import_module("trackwright.io.formats").write_table(self, path)


@dataclass(kw_only=True, eq=False)
class Tracks(Detections):
    """Boxes with identities: a tracker's result, or ground truth. (frame, id) is unique."""

    id: Integers = field(metadata={"dtype": np.int64})
    detection_index: Integers = _column(np.int64, -1)
    """The box's place among its frame's detections, or -1 where it is filled or that is not known."""
    filled: Mask = _column(np.bool_, False)
    """True for a box that no detection gave: predicted or interpolated through a gap."""
    link_confidence: Floats = _column(np.float64, np.nan)
    """The probability that this box and the track's previous detected box show one object, or NaN."""
