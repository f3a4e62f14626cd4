"""Tracks as JSON Lines: an object for each frame, so that a reader knows when it has seen all of one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.files import decode
from trackwright.io.formats.rows import Options, Rows, tidy


def read(path: Path, options: Options) -> Rows:
    lines, frames, listed, sources = [], [], [], set()
    for line, text in enumerate(decode(path.read_bytes()).split("\n"), 1):
        if text.strip():
            frame = _parsed(text, line)
            sources.add(frame.get("source"))
            listed += frame["tracks"]
            lines += [line] * len(frame["tracks"])
            frames += [frame["frame"]] * len(frame["tracks"])
    if len(sources) > 1:
        raise InputError(f"it holds {len(sources)} recordings. Give a file with one.")
    columns = {
        "frame": frames,
        "id": [track["id"] for track in listed],
        "box": np.array([track["box"] for track in listed], float).reshape(len(listed), 4),
        "score": np.array([track.get("score", 1) for track in listed], float),
        "class_id": [track.get("class_id", 0) for track in listed],
        "filled": [track.get("filled", False) for track in listed],
    }
    names = {int(track.get("class_id", 0)): str(name) for track in listed if (name := track.get("class_name"))}
    return Rows(columns, names, lambda row: f"line {lines[row]}")


def _parsed(text: str, line: int) -> Any:
    try:
        return from_json(text)
    except ValueError:
        raise InputError(f"line {line} is not a whole JSON object.") from None


def write(tracks: Tracks, path: Path, options: Options) -> None:
    with path.open("w", newline="") as file:
        file.writelines(json_lines(tracks))


def json_lines(tracks: Tracks, **about: Any) -> Iterator[str]:
    """A line for each frame that has a box."""
    tracks = tracks.by_frame()
    numbers = np.unique(tracks.frame)
    edges = tracks.edges(numbers)
    for number, start, stop in zip(numbers.tolist(), edges, edges[1:], strict=False):
        yield json_line(tracks[start:stop], **about, frame=number)


def json_line(tracks: Tracks, **about: Any) -> str:
    """One frame's `tracks`, after the fields `about`."""
    columns = tracks.id, tidy(tracks.box), tracks.score, tracks.class_id, tracks.filled
    listed = [
        {
            "id": identity,
            "box": box,
            "score": score,
            "class_id": class_id,
            "class_name": tracks.class_names.get(class_id),
            "filled": filled,
        }
        for identity, box, score, class_id, filled in zip(*(column.tolist() for column in columns), strict=True)
    ]
    return to_json(about | {"tracks": listed}, ensure_ascii=True, inf_nan_mode="null").decode() + "\n"
