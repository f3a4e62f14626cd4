"""Coloured points, and lines between them, as PLY.

trimesh would read a cut-off text file without a word, and takes eight times as long.
"""

import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.errors import InputError
from trackwright.io.atomic import PathLike, atomic_path
from trackwright.io.files import reading

_AXES, _CHANNELS = ("x", "y", "z"), ("red", "green", "blue")
_TYPES = dict(zip("char uchar short ushort int uint float double".split(), "bBhHiIfd", strict=True))  # noqa: SIM905
_ORDERS: dict[str, Any] = {"binary_little_endian": "<", "binary_big_endian": ">", "ascii": "="}
_MAX_HEADER_BYTES = 100_000


class Cloud(NamedTuple):
    points: Floats
    """(N, 3)."""
    colours: Any
    """(N, 3): red, green and blue, from 0 to 255."""


def write_ply(path: PathLike, cloud: Cloud, edges: Integers | None = None) -> None:
    """`edges` (M, 2) are pairs of points. Coordinates are doubles only where floats would lose millimetres."""
    real = "double" if np.abs(cloud.points).max(initial=0) > 10_000 else "float"
    kinds = [(axis, real) for axis in _AXES] + [(channel, "uchar") for channel in _CHANNELS]
    layout = [(name, "<" + _TYPES[kind]) for name, kind in kinds]
    vertices = np.rec.fromarrays([*cloud.points.T, *cloud.colours.T], layout)
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"]
    header += [f"property {kind} {name}" for name, kind in kinds]
    if edges is not None:
        header += [f"element edge {len(edges)}", "property int vertex1", "property int vertex2"]
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        file.write("\n".join([*header, "end_header\n"]).encode() + vertices.tobytes())
        file.write(b"" if edges is None else edges.astype("<i4").tobytes())


def read_ply(path: PathLike) -> Cloud:
    """The vertices of a cloud or a mesh. Those without a colour are grey."""
    with reading(path, "PLY"), Path(path).open("rb") as file:
        form, count, layout = _header(file)
        most = min(count, Path(path).stat().st_size)
        if form == "ascii":
            table = np.loadtxt(io.TextIOWrapper(file), layout, max_rows=most, ndmin=1)
        else:
            table = np.fromfile(file, layout, most)
        if len(table) < count:
            raise InputError(f"it ends after {len(table)} of its {count} points.")
        points = np.column_stack([table[axis] for axis in _AXES]).astype(float)
    colours = np.full(points.shape, 150.0)
    for names in (_CHANNELS, ("r", "g", "b"), tuple(f"diffuse_{channel}" for channel in _CHANNELS)):
        if set(names) <= set(layout.names or ()):
            colours = np.nan_to_num(np.column_stack([table[name] for name in names]))
            colours = colours * (255 if colours.max() <= 1 else 1 / 257 if colours.max() > 255 else 1)
    finite = np.isfinite(points).all(1)
    return Cloud(points[finite], colours[finite].clip(0, 255).astype(np.uint8))


def _header(file: io.BufferedReader) -> tuple[str, int, np.dtype[Any]]:
    lines: list[list[str]] = []
    while lines[-1:] != [["end_header"]]:
        line = file.readline(_MAX_HEADER_BYTES)
        lines.append(line.decode("utf-8-sig", "replace").lower().split() or ["comment"])
        if lines[0] != ["ply"] or not line or file.tell() > _MAX_HEADER_BYTES:
            raise InputError("it does not start with a PLY header.")
    form = next((line[1] for line in lines if line[0] == "format"), "")
    first, after, *_ = [place for place, line in enumerate(lines) if line[0] in ("element", "end_header")] * 2
    if lines[first][1:2] != ["vertex"] or form not in _ORDERS:
        raise InputError("its format must be ascii or binary, and its first element the vertices.")
    if not int(lines[first][2]) > 0:
        raise InputError("the cloud is empty.")
    columns = [(line[-1], _TYPES.get(line[1], line[1])) for line in lines[first:after] if line[0] == "property"]
    return form, int(lines[first][2]), np.dtype(columns).newbyteorder(_ORDERS[form])
