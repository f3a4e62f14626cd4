"""KITTI's tracking labels and results. The 3D fields are not kept."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from trackwright.core.tables import Detections
from trackwright.io.formats.columns import from_arrow
from trackwright.io.formats.delimited import Delimited, write_delimited
from trackwright.io.formats.rows import Options, Rows, class_labels, identities, tidy

_COLUMNS = {"frame": 0, "id": 1, "class_name": 2, "x1": 6, "y1": 7, "x2": 8, "y2": 9}
_LABEL_WIDTH = 17
_NO_3D = (-1, -1, -1, -1000, -1000, -1000, -10)


def recognises(text: Delimited) -> bool:
    """By the class name in the third column, or by spaces and the number of columns."""
    width = len(text.first)
    return width in (_LABEL_WIDTH, _LABEL_WIDTH + 1) and (text.first[2][:1].isalpha() or text.separator == " ")


def parse(text: Delimited) -> Rows:
    score = {"score": _LABEL_WIDTH} if len(text.first) > _LABEL_WIDTH else {}
    rows = from_arrow(text.read(_COLUMNS | score, ["class_name"]))
    regions = [number for number, name in rows.class_names.items() if name.lower() == "dontcare"]
    kept = np.flatnonzero(~np.isin(rows.columns["class_id"], regions))
    return Rows(
        {name: values[kept] for name, values in rows.columns.items()},
        {number: name for number, name in rows.class_names.items() if number not in regions},
        lambda row: text.locate(int(kept[row])),
        first_frame=0,
    )


def read(path: Path, options: Options) -> Rows:
    return parse(Delimited(path))


def write(table: Detections, path: Path, options: Options) -> None:
    labels = class_labels(table)
    words = pa.array(["_".join(label.replace('"', " ").split()) or "_" for label in labels.values()], pa.string())

    def columns(rows: slice) -> list[Any]:
        part = table[rows]
        types = words.take(np.searchsorted(list(labels), part.class_id))
        return [part.frame - 1, identities(part), types, 0, 0, -10, *tidy(part.box).T, *_NO_3D, part.score]

    write_delimited(path, len(table), columns, " ")
