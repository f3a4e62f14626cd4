"""MOTChallenge's detections, results and ground truth."""

from pathlib import Path

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.errors import InputError
from trackwright.core.tables import Detections, Tracks
from trackwright.io.formats.columns import categories, floats
from trackwright.io.formats.delimited import Delimited, write_delimited
from trackwright.io.formats.rows import MISSING, Options, Rows, corners, identities, number_classes, sides

PEDESTRIAN = 1
CLASSES = {
    PEDESTRIAN: "pedestrian",
    2: "person on vehicle",
    3: "car",
    4: "bicycle",
    5: "motorbike",
    6: "non motorized vehicle",
    7: "static person",
    8: "distractor",
    9: "occluder",
    10: "occluder on the ground",
    11: "occluder full",
    12: "reflection",
    13: "crowd",
}
_ONLY_DISTRACTORS = (7, 8, 12)
_COLUMNS = ("frame", "id", "left", "top", "width", "height", "score", "class", "visibility")


def has_mot_classes(table: Detections) -> bool:
    """Whether `class_id` is MOTChallenge's class column. The names tell, so it survives conversion."""
    return bool(table.class_names) and table.class_names.items() <= CLASSES.items()


def counts_only_pedestrians(classes: Integers, scores: Floats) -> bool:
    """Whether other classes are there to be ignored, as in MOTChallenge, and are not a data set's own objects."""
    others = classes != PEDESTRIAN
    counted = others & (scores != 0)
    meant = counted.sum() <= (others & ~counted).sum() or np.isin(classes[counted], _ONLY_DISTRACTORS).all()
    return bool(not counted.any() or (meant and not others.all()))


def parse(text: Delimited, options: Options) -> Rows:
    width = len(text.first) or 6
    if width < 6:
        raise InputError(f"{text.locate(0)}: expected frame,id,left,top,width,height, but found {width} values.")
    named = width >= 8 and text.first[7][:1].isalpha() and text.first[7] not in (*MISSING, "nan", "NaN")
    table = text.read({name: place for place, name in enumerate(_COLUMNS[:width])}, ["class"] * named)
    columns = {name: table[name].to_numpy() for name in ("frame", "id", "score") if name in table.column_names}
    rows = Rows(columns | {"box": corners(floats(table, *_COLUMNS[2:6]))}, locate=text.locate)
    _refuse_other_layouts(text, rows)
    if named:
        codes, labels = categories(table["class"])
        numbers, rows.class_names = number_classes(labels)
        rows.columns["class_id"] = np.array(numbers)[codes]
    elif width >= 8:
        classes = table["class"].to_numpy()
        # MOT15 has world coordinates where later ground truth has the class and the visible fraction.
        in_world = (classes != np.floor(classes)).any() or (width > 9 and table["visibility"].to_numpy().max() > 1)
        if not in_world and classes.max() >= 0:
            rows.columns["class_id"] = np.maximum(classes, 0)
            rows.class_names = class_names(rows, options)
    return rows


def _refuse_other_layouts(text: Delimited, rows: Rows) -> None:
    """Without a header, other tables of numbers would pass for detections."""
    if (fractions := np.modf(rows.columns["id"])[0] > 0).any():
        raise InputError(
            f"{text.locate(int(fractions.argmax()))}: the second value is no identity. Rows without a header are "
            "frame,id,left,top,width,height. Give other columns a header, and YOLO's files as their folder."
        )
    if text.separator == "," and len(text.first) > 10 and all(cell.lstrip("-").isdecimal() for cell in text.first):
        raise InputError(
            f"{text.locate(0)}: {len(text.first)} whole numbers may be fewer with decimal commas. "
            "Save it with decimal points, or give it a header."
        )


def has_mot_header(text: Delimited) -> bool:
    """Whether a header names the nine columns of MOTChallenge's ground truth."""
    return bool(text.first) and len(text.header) == len(_COLUMNS) and text.header[-1].lower().startswith("vis")


def class_names(rows: Rows, options: Options) -> dict[int, str]:
    """MOTChallenge's names, if they fit: other data sets put their own classes in that column."""
    classes = rows.columns["class_id"]
    score = rows.columns.get("score", np.ones(len(classes)))
    is_truth = options.truth or ((score == 0) | (score == 1)).all()
    in_range = classes.min() >= PEDESTRIAN and classes.max() <= max(CLASSES)
    return dict(CLASSES) if is_truth and in_range and counts_only_pedestrians(classes, score) else {}


def write(table: Detections, path: Path, options: Options) -> None:
    ids = identities(table)
    write_delimited(
        path,
        len(table),
        lambda rows: [table.frame[rows], ids[rows], *sides(table.box[rows]), table.score[rows], -1, -1, -1],
    )


def write_truth(table: Tracks, path: Path, options: Options) -> None:
    # Evaluators score class 1 alone, so classes of another numbering all become that.
    write_labelled(table, table.class_id if has_mot_classes(table) else np.full(len(table), PEDESTRIAN), path)


def write_labelled(table: Tracks, classes: Integers, path: Path) -> None:
    counts = (table.score != 0).astype(np.int64)
    write_delimited(
        path,
        len(table),
        lambda rows: [table.frame[rows], table.id[rows], *sides(table.box[rows]), counts[rows], classes[rows], 1],
    )
