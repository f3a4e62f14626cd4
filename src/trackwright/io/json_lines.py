"""Tracks as JSON Lines: an object for each frame, so that a reader knows when it has seen all of one."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from trackwright.core.tables import Tracks

SUFFIX = ".jsonl"


def json_line(tracks: Tracks, **about: Any) -> str:
    """One frame's `tracks`, after the fields `about`."""
    columns = tracks.id, tracks.box.round(10), tracks.score, tracks.class_id, tracks.filled
    listed = [
        {
            "id": identity,
            "box": box,
            "score": score if math.isfinite(score) else None,
            "class_id": class_id,
            "class_name": tracks.class_names.get(class_id),
            "filled": filled,
        }
        for identity, box, score, class_id, filled in zip(*(column.tolist() for column in columns), strict=True)
    ]
    return json.dumps(about | {"tracks": listed}, separators=(",", ":")) + "\n"


def json_lines(tracks: Tracks, **about: Any) -> Iterator[str]:
    """A line for each frame that has a box."""
    tracks = tracks.by_frame()
    numbers = np.unique(tracks.frame)
    edges = tracks.edges(numbers)
    for number, start, stop in zip(numbers.tolist(), edges, edges[1:], strict=False):
        yield json_line(tracks[start:stop], **about, frame=number)
