"""Which of the text formats a file is in. Its content tells, since people name them all .txt or .csv."""

from pathlib import Path

from trackwright.io.files import entry_named
from trackwright.io.formats import csv, kitti, mot
from trackwright.io.formats.delimited import Delimited, read_labels
from trackwright.io.formats.rows import Options, Rows


def read(path: Path, options: Options) -> Rows:
    labels = entry_named(path.parent, "labels.txt") if path.name.lower() == "gt.txt" else None
    return parse(Delimited(path), options, labels.read_bytes() if labels else None)


def parse(text: Delimited, options: Options, labels: bytes | None) -> Rows:
    """`labels` is the file that names the classes of MOTChallenge's ground truth."""
    if text.header:
        rows = csv.parse(text)
        if "class_id" in rows.columns and mot.has_mot_header(text):
            rows.class_names = rows.class_names or mot.class_names(rows, options)
        return rows
    if kitti.recognises(text):
        return kitti.parse(text)
    rows = mot.parse(text, options)
    if labels:
        rows.class_names = read_labels(labels, first=1)
    return rows
