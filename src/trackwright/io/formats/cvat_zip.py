"""CVAT's archives: MOT 1.1, or CVAT for video 1.1 as it is downloaded."""

from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.formats import cvat, mot
from trackwright.io.formats.delimited import Delimited, read_labels
from trackwright.io.formats.rows import Options, Rows, class_labels

MAX_BYTES = 1 << 30


def read(path: Path, options: Options) -> Rows:
    with ZipFile(path) as archive:
        if (annotations := _member(archive, "annotations.xml")) is not None:
            return cvat.parse(annotations)
        if (truth := _member(archive, "gt.txt")) is None:
            raise InputError("it holds neither gt/gt.txt nor annotations.xml.")
        rows = mot.parse(Delimited(truth), options)
        if labels := _member(archive, "labels.txt"):
            rows.class_names = read_labels(labels, first=1)
    return rows


def _member(archive: ZipFile, name: str) -> bytes | None:
    found = [entry for entry in archive.infolist() if PurePosixPath(entry.filename).name == name]
    if len(found) > 1:
        raise InputError(f"it holds {len(found)} files named {name}. Unpack it and give one of them.")
    if found and found[0].file_size > MAX_BYTES:
        raise InputError(f"its {name} unpacks to more than 1 GiB, which is the limit.")
    return archive.read(found[0]) if found else None


def write(table: Tracks, path: Path, options: Options) -> None:
    labels = mot.CLASSES if mot.has_mot_classes(table) else class_labels(table)
    with TemporaryDirectory() as scratch, ZipFile(path, "w", ZIP_DEFLATED) as archive:
        truth = Path(scratch, "gt.txt")
        mot.write_labelled(table, np.searchsorted(list(labels), table.class_id) + 1, truth)
        archive.write(truth, "gt/gt.txt")
        archive.writestr("gt/labels.txt", "".join(f"{' '.join(label.split()) or '_'}\n" for label in labels.values()))
