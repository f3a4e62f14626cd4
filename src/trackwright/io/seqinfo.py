"""The seqinfo.ini of a MOTChallenge sequence."""

import math
import re
from pathlib import Path

from trackwright.core.errors import InputError
from trackwright.io.files import decode
from trackwright.io.limits import MAX_FRAME, check_frame_size

_NUMBERS = ("framerate", "seqlength", "imwidth", "imheight")
_SETTING = re.compile(r"""\s*(\w+)\s*[=:]\s*["']?([^;#"']*)""")
_RATE = re.compile(r"(\d+(?:[.,]\d*)?)(?:/([1-9]\d{0,8}))?(?: *fps)?", re.IGNORECASE)
_COUNT = re.compile(r"(\d+)(?:[.,]0{0,2})?")
"""Not 1.200 or 1,200, which may be either."""


def read_numbers(path: Path) -> dict[str, float]:
    """The frame rate, length, width and height, as far as they are given, by lower-case key."""
    numbers = {}
    for line, key, value in _settings(path):
        if key.lower() in _NUMBERS:
            is_rate = key.lower() == "framerate"
            spelled = (_RATE if is_rate else _COUNT).fullmatch(value)
            number = float(spelled[1].replace(",", ".")) if spelled else math.nan
            if not spelled or not 0 < number <= MAX_FRAME:
                kind = "a positive number" if is_rate else f"a whole number from 1 to the limit of {MAX_FRAME:,}"
                raise InputError(f"{path}, line {line}: {key} must be {kind}, not {value[:40]!r}")
            numbers[key.lower()] = number / int(spelled[2] or 1) if is_rate else number
    check_frame_size(numbers.get("imwidth", 0), numbers.get("imheight", 0), path)
    return numbers


def image_folder(path: Path) -> str:
    """The name that `imDir` gives. Nothing is refused yet, so that a bad sequence fails on its own."""
    try:
        return next(value for _, key, value in _settings(path) if key.lower() == "imdir").strip("./\\")
    except (StopIteration, InputError, OSError):
        return ""


def _settings(path: Path) -> list[tuple[int, str, str]]:
    """The line number, key and value of each setting that has a value."""
    try:
        found = map(_SETTING.match, decode(path.read_bytes()).splitlines())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return [(line, each[1], each[2].strip()) for line, each in enumerate(found, 1) if each and each[2].strip()]
