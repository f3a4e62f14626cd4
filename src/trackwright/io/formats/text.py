"""Which of the text formats a file is in. Its content tells, since people name them all .txt or .csv."""

from pathlib import Path

from trackwright.io.formats import csv, kitti, mot
from trackwright.io.formats.delimited import Delimited, read_labels
from trackwright.io.formats.rows import Options, Rows


def read(path: Path, options: Options) -> Rows:
    text = Delimited(path)
    if text.header:
        rows = csv.parse(text)
        if "class_id" in rows.columns and mot.has_mot_header(text):
            rows.class_names = rows.class_names or mot.class_names(rows, options)
        return rows
    if kitti.recognises(text):
        return kitti.parse(text)
    rows = mot.parse(text, options)
    labels = path.with_name("labels.txt")
    if path.name == "gt.txt" and labels.is_file():
        rows.class_names = read_labels(labels.read_bytes(), first=1)
    return rows
