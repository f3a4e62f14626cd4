"""A folder of YOLO text files, one for each frame that has boxes."""

import logging
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.errors import InputError
from trackwright.io.files import entry_named, files_in
from trackwright.io.formats.columns import floats
from trackwright.io.formats.delimited import Delimited, read_labels
from trackwright.io.formats.rows import Options, Rows, centred_corners

log = logging.getLogger(__name__)

_NAMES_FILES = ("classes.txt", "labels.txt", "obj.names")
_LARGEST_FRACTION = 2
"""A box may reach out of the frame."""


def read(path: Path, options: Options) -> Rows:
    folder = entry_named(path, "labels") or path
    files = [file for file in files_in(folder, {".txt"}) if file.name.lower() not in _NAMES_FILES]
    if not files:
        raise InputError("it holds no YOLO text files.")
    frames = options.frames_of([file.name for file in files]) or _numbers(files)
    parts = [_read_file(file) for file in files]
    widths = {part.shape[1] for part in parts if len(part)} or {5}
    # A tracker leaves the identities out of a frame in which it has none yet.
    table = np.full((sum(map(len, parts)), max(widths)), -1.0)
    for part, stop in zip(parts, np.cumsum(list(map(len, parts))), strict=True):
        table[stop - len(part) : stop, : part.shape[1]] = part
    file_of = np.repeat(np.arange(len(files)), list(map(len, parts)))
    columns = {"frame": np.array(frames)[file_of], "class_id": table[:, 0]}
    columns["box"] = centred_corners(table[:, 1:5]) * options.scale("YOLO's format")
    # A score, an identity, or both may follow the box.
    extra = table[:, 5:].T
    only_identity = len(extra) == 1 and (extra % 1 == 0).all() and extra.max() > 1
    if max(widths) - min(widths) > (only_identity or len(extra) == 2):
        raise InputError(f"some of its files have {min(widths)} values in a row, and some {max(widths)}.")
    columns |= dict(zip(["id"] if only_identity else ["score", "id"], extra, strict=False))
    names_file = entry_named(folder, *_NAMES_FILES) or entry_named(path, *_NAMES_FILES)
    names = read_labels(names_file.read_bytes(), first=0) if names_file else {}
    first = 0 if 0 in frames else 1
    if not first and options.first_frame is None:
        log.info("%s is numbered from 0, so its file 0 is taken as frame 1.", path)
    return Rows(columns, names, lambda row: files[file_of[row]].name, first)


def _numbers(files: list[Path]) -> list[int]:
    """The numbers that end the files' names."""
    numbered: dict[int, Path] = {}
    for file in files:
        if not (digits := re.search(r"\d+(?=\)?$)", file.stem)):
            raise InputError(f"the name {file.name} does not end in a frame number.")
        if (other := numbered.setdefault(int(digits[0]), file)) != file:
            raise InputError(f"{other.name} and {file.name} are both frame {int(digits[0])}. Give one video's files.")
    return list(numbered)


def _read_file(file: Path) -> Floats:
    data = file.read_bytes()
    with suppress(ValueError):  # Ten times as fast for a few rows, if they are as YOLO writes them.
        table = np.array([line.split() for line in data.splitlines()], float)
        if table.ndim == 2 and 5 <= table.shape[1] <= 7 and table[:, 1:5].max() <= _LARGEST_FRACTION:
            return table
    try:
        text = Delimited(data)
        if not text.first:
            return np.empty((0, 5))
        if not 5 <= len(text.first) <= 7:
            raise InputError(f"{text.locate(0)}: expected class, centre x, centre y, width, height [score] [identity].")
        places = {f"value {place + 1}": place for place in range(len(text.first))}
        table = floats(text.read(places), *places)
        if (outside := (table[:, 1:5] > _LARGEST_FRACTION).any(1)).any():
            raise InputError(f"{text.locate(int(outside.argmax()))}: the box is not in fractions of the image.")
    except InputError as error:
        raise InputError(f"{file.name}, {error}") from None
    return table
