"""Tables with named columns, which CSV and Parquet share."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from trackwright.core.arrays import Floats, Integers
from trackwright.core.errors import InputError
from trackwright.core.tables import Detections, Tracks
from trackwright.io.formats.rows import Rows, centred_corners, corners, number_classes

TEXT_COLUMNS = ("class_id", "class_name", "filled", "video")
SYNONYMS = {
    "frame": "frame frameid framenumber framenum frameno framenr frameindex frameidx",
    "id": "trackid trackerid trackingid track objectid objid targetid instanceid identity id",
    "x1": "x1 xmin left bbleft bboxleft xtl bbx bboxx x",
    "y1": "y1 ymin top bbtop bboxtop ytl bby bboxy y",
    "x2": "x2 xmax right xbr",
    "y2": "y2 ymax bottom ybr",
    "width": "bbwidth bboxwidth bboxw bbw width w",
    "height": "bbheight bboxheight bboxh bbh height h",
    "centre_x": "cx xc xcenter xcentre centerx centrex",
    "centre_y": "cy yc ycenter ycentre centery centrey",
    "score": "score confidence conf confidencescore probability prob consider notignored flag",
    "class_id": "classid categoryid labelid class cls category",
    "class_name": "classname categoryname label name type",
    "detection_index": "detectionindex",
    "filled": "filled",
    "link_confidence": "linkconfidence",
    "video": "videoid videoname video sequencename sequence cameraid camera",
}
"""Where a header has two names for one column, the earlier here wins."""
_BOXES = (("x1", "y1", "x2", "y2"), ("x1", "y1", "width", "height"), ("centre_x", "centre_y", "width", "height"))
_TRUTH_VALUES = dict.fromkeys(("1", "1.0", "true", "yes"), True) | dict.fromkeys(("0", "0.0", "false", "no", ""), False)


def named_columns(header: Sequence[str], names: Mapping[str, str]) -> dict[str, int]:
    """The place of each column that the header has under one of its `names`."""
    keys = [_key(name) for name in header]
    places = {}
    for column, synonyms in names.items():
        if key := next((key for key in synonyms.split() if key in keys), None):
            if keys.count(key) > 1:
                raise InputError(f"the header has two columns named {header[keys.index(key)]!r}.")
            places[column] = keys.index(key)
    return places


def _key(name: str) -> str:
    return re.sub(r"\(.*\)|\[.*\]|[^a-z0-9]", "", name[:200].lower())


def find_columns(header: Sequence[str]) -> dict[str, int]:
    """The place of each column that we know."""
    places = named_columns(header, SYNONYMS)
    boxes = [box for box in _BOXES if set(box) <= set(places)]
    if "frame" not in places or not boxes:
        raise InputError(
            f"the header ({', '.join(header)[:200]}) names no {'box' if 'frame' in places else 'frame'}. "
            "It needs frame, and x1,y1,x2,y2 or left,top,width,height or cx,cy,width,height."
        )
    # In MOTChallenge's header, x and y beside a centre are world coordinates.
    box = boxes[-1] if _key(header[places[boxes[0][0]]]) == "x" and boxes[-1] == _BOXES[-1] else boxes[0]
    unused = {column for other in _BOXES for column in other} - set(box)
    return {column: place for column, place in places.items() if column not in unused}


def from_arrow(table: pa.Table) -> Rows:
    """For a table with the columns that `find_columns` names."""
    names = table.column_names
    box_names = next(box for box in _BOXES if set(box) <= set(names))
    box = floats(table, *box_names)
    rows = Rows({name: table[name].to_numpy() for name in names if name not in (*TEXT_COLUMNS, *box_names)})
    rows.columns["box"] = box if "x2" in names else corners(box) if "x1" in names else centred_corners(box)
    if "video" in names and len(videos := list(filter(None, categories(table["video"])[1]))) > 1:
        raise InputError(f"it holds {len(videos)} videos, such as {videos[0]!r} and {videos[1]!r}. Give one's rows.")
    if "filled" in names:
        codes, words = categories(table["filled"])
        if strange := [word for word in words if word.lower() not in _TRUTH_VALUES]:
            raise InputError(f"the column 'filled' holds {strange[0]!r}, and not true or false.")
        rows.columns["filled"] = np.array([_TRUTH_VALUES[word.lower()] for word in words], bool)[codes]
    if given := [categories(table[name]) for name in ("class_id", "class_name") if name in names]:
        (codes, labels), (name_codes, class_names) = given[0], given[-1]
        numbers, rows.class_names = number_classes(labels)
        classes = rows.columns["class_id"] = np.array(numbers, float)[codes]
        if len(given) == 2 and not rows.class_names:
            named = {int(classes[row]): class_names[name_codes[row]] for row in np.unique(codes, return_index=True)[1]}
            rows.class_names = {number: name for number, name in named.items() if name}
    return rows


def to_columns(table: Detections) -> dict[str, Any]:
    numbers, codes = np.unique(table.class_id, return_inverse=True)
    names = pa.array([table.class_names.get(number) for number in numbers.tolist()], pa.string())
    columns = {
        "frame": table.frame,
        **({"id": table.id} if isinstance(table, Tracks) else {}),
        **dict(zip(_BOXES[0], table.box.T, strict=True)),
        "score": table.score,
        "class_id": table.class_id,
        "class_name": names.take(codes),
    }
    if isinstance(table, Tracks):
        columns["detection_index"] = table.detection_index
        columns["filled"] = table.filled
        columns["link_confidence"] = pa.array(table.link_confidence, mask=np.isnan(table.link_confidence))
    return columns


def floats(table: pa.Table, *names: str) -> Floats:
    return np.column_stack([table[name].to_numpy() for name in names])


def categories(column: pa.ChunkedArray) -> tuple[Integers, list[str]]:
    """Each row's place in a list of the column's values."""
    whole = column.combine_chunks()
    return whole.indices.to_numpy(), [word.strip() for word in whole.dictionary.to_pylist()]
