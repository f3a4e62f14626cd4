"""What the readers of cameras, marks, trajectories and scenes share."""

import re
from pathlib import Path

from trackwright.core.errors import InputError
from trackwright.io.atomic import PathLike
from trackwright.io.files import decode
from trackwright.io.limits import check_frame_size

MAX_COORDINATE = 1_000_000_000
"""In pixels or metres."""
_MAX_BYTES = 16_000_000


def small_file(path: PathLike) -> bytes:
    with Path(path).open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    if not data.strip():
        raise InputError("it is empty.")
    if len(data) > _MAX_BYTES:
        raise InputError(f"it is above the limit of {_MAX_BYTES // 10**6} MB for a file of a camera or of marks.")
    return data


def small_text(path: PathLike) -> str:
    return re.sub("\r\n?", "\n", decode(small_file(path)).strip())


def stated_size(width: float | str, height: float | str) -> tuple[int, int]:
    """The size of the images that a file says it was made for."""
    width, height = float(width), float(height)
    if not (width >= 1 and height >= 1):
        raise InputError(f"its images must be at least a pixel wide and high, not {width:g} x {height:g}.")
    check_frame_size(width, height, "its images")
    return round(width), round(height)
