"""What a tracking method is shown: a recording, one frame at a time."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.tables import Detections

DEFAULT_FPS = 30.0
_FRAMES_A_BLOCK = 1000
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
    reach, last, nothing = int(_MEMORY_SECONDS * fps) + 1, 0, np.empty((0, 6))
    for number, rows in _listed_frames(detections.by_frame()):
        if number > last + 1:
            for empty in (*range(last + 1, min(last + reach, number - 1)), number - 1):
                yield Observation(empty, (empty - 1) / fps, nothing)
        yield Observation(number, (number - 1) / fps, rows)
        last = number
    for empty in range(last + 1, min(last + reach, length) + 1):
        yield Observation(empty, (empty - 1) / fps, nothing)


def _listed_frames(table: Detections) -> Iterator[tuple[int, Floats]]:
    """Rows are made a block at a time, so that a long table is never held twice."""
    listed = np.unique(table.frame)
    edges = table.edges(listed)
    for first in range(0, len(listed), _FRAMES_A_BLOCK):
        cuts = edges[first : first + _FRAMES_A_BLOCK + 1]
        block = table[cuts[0] : cuts[-1]]
        rows = np.column_stack([block.box, block.score, block.class_id])
        for number, (start, stop) in zip(listed[first:], pairwise((cuts - cuts[0]).tolist()), strict=False):
            yield int(number), rows[start:stop]
