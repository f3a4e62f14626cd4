"""CVAT's archives: MOT 1.1, or CVAT for video 1.1 as it is downloaded."""

from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.formats import cvat, mot, text
from trackwright.io.formats.delimited import Delimited
from trackwright.io.formats.rows import Options, Rows, class_labels
from trackwright.io.limits import MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO


def read(path: Path, options: Options) -> Rows:
    with ZipFile(path) as archive:
        if (annotations := _member(archive, "annotations.xml")) is not None:
            return cvat.parse(annotations)
        if (truth := _member(archive, "gt.txt")) is None:
            raise InputError("it holds neither gt/gt.txt nor annotations.xml.")
        return text.parse(Delimited(truth), options, _member(archive, "labels.txt"))


def _member(archive: ZipFile, name: str) -> bytes | None:
    found = [entry for entry in archive.infolist() if PureWindowsPath(entry.filename).name.lower() == name]
    if len(found) > 1:
        raise InputError(f"it holds {len(found)} files named {name}. Unpack it and give one of them.")
    if not found:
        return None
    size, limit = found[0].file_size, min(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * found[0].compress_size)
    if size > limit:
        raise InputError(f"its {name} unpacks to {size:,} bytes, and the limit for it is {limit:,}. Unpack it first.")
    with archive.open(found[0]) as file:
        return file.read(size)  # Without a size, all is unpacked before the archive's claim is checked.


def write(table: Tracks, path: Path, options: Options) -> None:
    labels = mot.CLASSES if mot.has_mot_classes(table) else class_labels(table)
    with TemporaryDirectory() as scratch, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        truth = Path(scratch, "gt.txt")
        mot.write_labelled(table, np.searchsorted(list(labels), table.class_id) + 1, truth)
        archive.write(truth, "gt/gt.txt")
        archive.writestr("gt/labels.txt", "".join(f"{' '.join(label.split()) or '_'}\n" for label in labels.values()))
