"""A folder of YOLO text files, one for each frame that has boxes."""

import logging
import re
from pathlib import Path

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.errors import InputError
from trackwright.io.formats.columns import floats
from trackwright.io.formats.delimited import Delimited, read_labels
from trackwright.io.formats.rows import Options, Rows, centred_corners

log = logging.getLogger(__name__)

_NAMES_FILE = "classes.txt"


def read(path: Path, options: Options) -> Rows:
    folder = path / "labels" if (path / "labels").is_dir() else path
    files = sorted(file for file in folder.glob("[!.]*.[tT][xX][tT]") if file.name != _NAMES_FILE)
    if not files:
        raise InputError("it holds no YOLO text files.")
    frames = _frames(files, options)
    parts = [_read_file(file) for file in files]
    if len(widths := {part.shape[1] for part in parts if len(part)}) > 1:
        raise InputError(f"some of its files have {min(widths)} values in a row, and some {max(widths)}.")
    table = np.concatenate([part for part in parts if len(part)] or [np.empty((0, 5))])
    file_of = np.repeat(np.arange(len(files)), list(map(len, parts)))
    columns = {"frame": np.array(frames)[file_of], "class_id": table[:, 0]}
    columns["box"] = centred_corners(table[:, 1:5]) * options.scale("YOLO's format")
    # A score, an identity, or both may follow the box.
    extra = table[:, 5:].T
    only_identity = len(extra) == 1 and (extra % 1 == 0).all() and extra.max() > 1
    columns |= dict(zip(["id"] if only_identity else ["score", "id"], extra, strict=False))
    names = read_labels((folder / _NAMES_FILE).read_bytes(), first=0) if (folder / _NAMES_FILE).is_file() else {}
    first = 0 if 0 in frames else 1
    if not first and options.first_frame is None:
        log.info("%s is numbered from 0, so its file 0 is taken as frame 1.", path)
    return Rows(columns, names, lambda row: files[file_of[row]].name, first)


def _frames(files: list[Path], options: Options) -> list[int]:
    """By the images that the files are named after, or else by the numbers that end their names."""
    images = {Path(name).stem: number for number, name in enumerate(options.frame_names or (), 1)}
    if all(file.stem in images for file in files):
        return [images[file.stem] for file in files]
    numbered: dict[int, Path] = {}
    for file in files:
        if not (digits := re.search(r"\d+$", file.stem)):
            raise InputError(f"the name {file.name} does not end in a frame number.")
        if (other := numbered.setdefault(int(digits[0]), file)) != file:
            raise InputError(f"{other.name} and {file.name} are both frame {int(digits[0])}. Give one video's files.")
    return list(numbered)


def _read_file(file: Path) -> Floats:
    try:
        text = Delimited(file)
        if not text.first:
            return np.empty((0, 5))
        if not 5 <= len(text.first) <= 7:
            raise InputError(f"{text.locate(0)}: expected class, centre x, centre y, width, height [score] [identity].")
        places = {f"value {place + 1}": place for place in range(len(text.first))}
        table = floats(text.read(places), *places)
        if (outside := (table[:, 1:5] > 2).any(1)).any():
            raise InputError(f"{text.locate(int(outside.argmax()))}: the box is not in fractions of the image.")
    except InputError as error:
        raise InputError(f"{file.name}, {error}") from None
    return table
