"""Tracks in the world, as a table of parallel arrays and as CSV."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from itertools import count
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks, _column
from trackwright.io.atomic import PathLike, atomic_path, check_destination
from trackwright.io.files import reading
from trackwright.io.formats.columns import SYNONYMS, categories, floats, from_arrow, named_columns
from trackwright.io.formats.csv import as_text
from trackwright.io.formats.delimited import Delimited, write_delimited
from trackwright.scene.reading import MAX_COORDINATE

_HEADER = ("frame", "id", "x", "y", "z", "time", "speed", "distance", "class_id", "class_name", "unplaced")
_TEXT = ("class_id", "class_name", "unplaced")
_NAMES = (
    {name: SYNONYMS.get(name, name) for name in _HEADER}
    | {axis: f"{axis} world{axis} {axis}world ground{axis} pos{axis} position{axis}" for axis in "xyz"}
    | {"degrees": "latitude lat", "box": f"{SYNONYMS['width']} {SYNONYMS['x2']}"}
)
_METRES, _SECONDS = "m|metres?|meters?", "s|sec|seconds?"
_UNITS = dict.fromkeys(("x", "y", "z", "distance"), _METRES) | {"time": _SECONDS, "speed": f"({_METRES})/({_SECONDS})"}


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
        tables = with_shared_classes(tables)
        joined = {name: np.concatenate([getattr(table, name) for table in tables]) for name in tables[0].columns()}
        return cls(**joined, class_names=tables[0].class_names)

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


_Table = TypeVar("_Table", bound=Tracks | Trajectories)


def with_shared_classes(tables: Sequence[_Table]) -> list[_Table]:
    """Each file numbers its own class names, so one number can mean two things. Here a name has one in all."""
    names: dict[int, str] = {}
    used = {number for table in tables for number in (*table.class_names, *np.unique(table.class_id).tolist())}
    shared, spare = [], count(max(used, default=0) + 1)
    for table in tables:
        class_id, earlier = table.class_id.copy(), {name: number for number, name in names.items()}
        for own, name in table.class_names.items():
            number = own if names.get(own) == name else earlier.get(name, next(spare) if own in names else own)
            names[number] = name
            if number != own:
                class_id[table.class_id == own] = number
        shared.append(replace(table, class_id=class_id, class_names=names))
    return shared


def trajectories_in(path: PathLike, name: str | None) -> Path:
    """The file in a folder from `scene sync`, or that of the video `name` from `scene build`. Any other path stays."""
    if not Path(path).is_dir():
        return Path(path)
    from trackwright.scene.building.folder import is_built, read_built
    from trackwright.scene.syncing.folder import fused_file, is_sync_folder

    if is_sync_folder(path):
        return fused_file(path, name)
    if is_built(path):
        built = read_built(path)
        return built.trajectories_file(built.video(name).name)
    return Path(path)


def check_csv_destination(path: PathLike) -> None:
    if Path(path).suffix.lower() != ".csv":
        raise InputError(f"Cannot write {path}: this is written as CSV, so end the name in .csv.")
    check_destination(path)


def holds_trajectories(path: PathLike) -> bool:
    """Whether a file has positions in the world, and not boxes."""
    if Path(path).suffix.lower() not in (".csv", ".tsv", ".txt") or not Path(path).is_file():
        return False
    with reading(path, "a table"):
        places = named_columns(_bracketed(Delimited(Path(path), min_names=4).header), _NAMES)
    return "box" not in places and ("degrees" in places or places.keys() >= {"x", "y"})


def read_trajectories(path: PathLike) -> Trajectories:
    """A CSV file with the columns frame, id, x and y, and any of the others that `Trajectories.save` writes."""
    with reading(path, "trajectories"):
        text = Delimited(Path(path), min_names=4)
        places = _find_columns(_bracketed(text.header))
        table = text.read(places, _TEXT)
        for name in _UNITS.keys() & places.keys():
            limit = np.finfo(float).max if name == "time" else MAX_COORDINATE
            if (wild := np.abs(table[name].to_numpy()) > limit).any():
                raise InputError(f"{text.locate(int(wild.argmax()))}: {name} is infinite, or far too large.")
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


def _find_columns(header: list[str]) -> dict[str, int]:
    places = named_columns(header, _NAMES)
    if "box" in places or not places.keys() >= set(_HEADER[:4]):
        raise InputError(
            "trajectories have the columns frame, id, x and y, in metres and not in degrees. "
            "`trackwright scene lift` makes them."
        )
    for name, place in places.items():
        unit = re.search(r"[(\[](.*)[)\]]", header[place][:200].lower())
        if unit and name in _UNITS and not re.fullmatch(_UNITS[name], unit[1].strip()):
            raise InputError(f"the column {header[place]!r} has another unit than metres and seconds. Convert it.")
    return {name: place for name, place in places.items() if name in _HEADER}


def _bracketed(header: Sequence[str]) -> list[str]:
    """With `x_cm` as `x (cm)`."""
    return [re.sub(r"(?i)[_ ]([cmk]?m|ft|px|m?s|deg)$", r" (\1)", name) for name in header]


def _rounded(values: Floats) -> pa.Array:
    return pa.array(values.round(5) + 0.0, mask=np.isnan(values))
