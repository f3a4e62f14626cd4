"""Files of tracks that grow a frame at a time, and are whole at every moment."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from trackwright.core.arrays import Image
from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.atomic import check_destination
from trackwright.io.formats.csv import as_text
from trackwright.io.formats.json_lines import json_line
from trackwright.io.formats.rows import sides, tidy

_CSV_HEADER = "frame,id,x1,y1,x2,y2,score,class_id,class_name,detection_index,filled,time,utc\n"


class TrackedFrame(NamedTuple):
    number: int
    """From 1. Frames that were dropped, or fell in a gap, are counted."""
    time: float
    """Seconds since the first frame."""
    utc: datetime
    """When the frame arrived."""
    image: Image
    tracks: Tracks


def check_growing(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"A stream is written as it comes, so end {path} in one of {', '.join(_FORMATS)}.")
    check_destination(path)


def free_names(*paths: Path | None) -> list[Path | None]:
    """The paths, all with the same number added if that is needed for none of them to exist."""
    for number in count(1):
        named = [path.with_stem(f"{path.stem}-{number}") if path and number > 1 else path for path in paths]
        if not any(path and path.exists() for path in named):
            break
    return named


@contextmanager
def growing(path: Path | None) -> Iterator[Callable[[TrackedFrame], None]]:
    """A function that adds a frame to the new file `path`, or without one to standard output."""
    if path is None:
        yield lambda frame: print(_json(frame), end="", flush=True)
        return
    header, lines = _FORMATS[path.suffix.lower()]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb", buffering=0) as file:

        def append(text: str) -> None:
            whole, rest = file.tell(), text.encode()
            try:
                while rest:
                    rest = rest[file.write(rest) :]
            except OSError as error:
                file.truncate(whole)
                raise InputError(f"Cannot write {path}: {error.strerror}") from error

        append(header)
        yield lambda frame: append(lines(frame))


def _mot(frame: TrackedFrame) -> str:
    tracks = frame.tracks
    return _delimited([tracks.frame, tracks.id, *sides(tracks.box), tracks.score], -1, -1, -1)


def _csv(frame: TrackedFrame) -> str:
    tracks = frame.tracks
    names = [name and as_text(name) for name in map(tracks.class_names.get, tracks.class_id.tolist())]
    filled = ["true" if filled else "false" for filled in tracks.filled]
    columns = [tracks.frame, tracks.id, *tidy(tracks.box).T, tracks.score, tracks.class_id, names]
    return _delimited([*columns, tracks.detection_index, filled], *_when(frame).values())


def _json(frame: TrackedFrame) -> str:
    return json_line(frame.tracks, frame=frame.number, **_when(frame))


def _when(frame: TrackedFrame) -> dict[str, Any]:
    return {"time": round(frame.time, 4), "utc": frame.utc.isoformat(timespec="milliseconds")}


def _delimited(columns: list[Iterable[Any]], *common: object) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows((*row, *common) for row in zip(*columns, strict=True))
    return text.getvalue()


_FORMATS = {".txt": ("", _mot), ".csv": (_CSV_HEADER, _csv), ".jsonl": ("", _json)}
