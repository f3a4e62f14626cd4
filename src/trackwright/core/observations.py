"""What a tracking method is shown: a recording, one frame at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.tables import Detections

DEFAULT_FPS = 30.0
_MEMORY_SECONDS = 20.0
"""No method remembers an object for longer, so empty frames further from every detection change nothing."""


class Observation(NamedTuple):
    number: int
    """The frame's number, from 1."""
    time: float
    """In seconds."""
    detections: Floats
    """(N, 6): x1, y1, x2, y2, score, class."""
    image: Image | None = None
    embeddings: Floats | None = None


def observations(detections: Detections, fps: float, length: int = 0) -> Iterator[Observation]:
    """The frames of a recording without pixels, the empty ones too, up to `length` or the last detection."""
    table = detections.by_frame()
    rows = np.column_stack([table.box, table.score, table.class_id])
    listed = np.unique(table.frame)
    edges = table.edges(listed).tolist()
    reach, last = int(_MEMORY_SECONDS * fps) + 1, 0
    for number, start, stop in zip(listed.tolist(), edges, edges[1:], strict=False):
        if number > last + 1:
            for empty in (*range(last + 1, min(last + reach, number - 1)), number - 1):
                yield Observation(empty, (empty - 1) / fps, rows[:0])
        yield Observation(number, (number - 1) / fps, rows[start:stop])
        last = number
    for empty in range(last + 1, min(last + reach, length) + 1):
        yield Observation(empty, (empty - 1) / fps, rows[:0])
