"""The window that slides along a recording or a stream."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers, Records
from trackwright.core.compiled import compiled, fast
from trackwright.io.tensors import Arrays, flatten, restore
from trackwright.tracking.engine import NO_EMBEDDINGS, Engine, Frame
from trackwright.tracking.gating import are_valid
from trackwright.tracking.life import MAX_LOST_SECONDS
from trackwright.tracking.policy import LEAST_GUESS, LEAST_SHOWN
from trackwright.tracking.rewind.window import SETTLED, Window

_MARGIN_SECONDS, _MARGIN_FRAMES = MAX_LOST_SECONDS + 1.5, 14
"""How much of the past a window repeats, and how much of a recording's future it takes in."""
_BOXES_A_WINDOW = 80_000
_BOXES_A_FRAME_AT_LEAST = 4


class Settlement(NamedTuple):
    """Frames that are now decided."""

    rows: Floats
    """(M, 9): the columns of `Tracker.update`, then the link's confidence."""
    counts: Integers
    """The rows of each frame."""
    window: Window
    nodes: slice
    """The window's detections that lie in these frames."""


class Rewinder:
    """Holds the frames that are still open, behind a margin of settled ones."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.frames: list[Frame] = []
        self.settled = np.zeros(0, SETTLED)
        self.n_settled_frames = self.n_identities = self.n_dropped = 0

    @property
    def n_open_frames(self) -> int:
        return len(self.frames) - self.n_settled_frames

    def settle(self, n_frames: int) -> Settlement:
        """Decide the first open frames, in the light of all the others."""
        first, end = self.n_settled_frames, self.n_settled_frames + n_frames
        window = Window(self.frames, self.engine, self.settled)
        spots, boxes, _ = window.judge(first, end)
        rows, frames, self.n_identities = _show(
            spots, boxes, window.nodes, window.detections, window.moments, self.n_identities
        )
        starts = window.moments["first_node"]
        self.n_dropped += int((~are_valid(window.detections[starts[first] : starts[end]])).sum())

        kept = self._margin_before(end)
        nodes = window.nodes[starts[kept] : starts[end]]
        self.settled = np.empty(len(nodes), SETTLED)
        self.settled["previous"] = np.maximum(nodes["previous"] - starts[kept], -1)
        self.settled["confidence"], self.settled["id"] = nodes["confidence"], nodes["id"]
        self.frames, self.n_settled_frames = self.frames[kept:], end - kept
        return Settlement(
            rows, np.bincount(frames - first, minlength=n_frames), window, slice(starts[first], starts[end])
        )

    def rewind(self, frames: Iterable[Frame]) -> Iterator[Settlement]:
        """Settle a whole recording, in windows long enough that their margins cost little."""
        load = 0
        for frame in frames:
            self.frames.append(frame)
            load += max(len(frame.detections), _BOXES_A_FRAME_AT_LEAST)
            if load >= _BOXES_A_WINDOW:
                ready = self._margin_before(len(self.frames)) - self.n_settled_frames
                if ready >= 2 * (self.n_open_frames - ready):
                    load = 0
                    yield self.settle(ready)
        if self.n_open_frames:
            yield self.settle(self.n_open_frames)

    def _margin_before(self, end: int) -> int:
        earliest = self.frames[end - 1].time - _MARGIN_SECONDS
        return max(min(bisect_left(self.frames, earliest, key=lambda frame: frame.time), end - _MARGIN_FRAMES), 0)

    def to_arrays(self) -> Arrays:
        arrays = dict(flatten(self.settled, "settled"))
        arrays["counters"] = np.array([len(self.frames), self.n_settled_frames, self.n_identities, self.n_dropped])
        for index, frame in enumerate(self.frames):
            given = {name: value for name, value in frame._asdict().items() if value is not None}
            arrays |= {f"{index}.{name}": np.asarray(value) for name, value in given.items()}
        return arrays

    def restore(self, arrays: Arrays) -> None:
        n_frames, self.n_settled_frames, self.n_identities, self.n_dropped = arrays["counters"].tolist()
        self.settled = np.empty(len(arrays["settled.id"]), SETTLED)
        restore(self.settled, arrays, "settled")
        for index in range(n_frames):
            detections, time, looks, warp = (arrays.get(f"{index}.{name}") for name in Frame._fields)
            assert detections is not None and time is not None and looks is not None
            self.frames.append(Frame(detections, float(time), looks if looks.size else NO_EMBEDDINGS, warp))


@compiled
def _show(
    spots: Records, boxes: Records, nodes: Records, detections: Floats, moments: Records, last_id: int
) -> tuple[Floats, Integers, int]:
    """The rows worth showing, their frames, and the last identity given. A chain gets one when it is first shown."""
    rows, frames, count = np.empty((len(spots), 9)), np.empty(len(spots), np.int64), 0
    confidences = np.ones(len(nodes))  # By chain: in all the links since its last detection that was shown.
    for place in range(len(spots)):
        spot, box = spots[place], boxes[place]
        seen, first = spot.before == spot.after, nodes[box.first]
        if seen:
            confidences[box.first] *= nodes[spot.before].confidence
        if box.logit > (LEAST_SHOWN if seen else LEAST_GUESS):
            if first.id == 0:
                last_id += 1
                first.id, confidences[box.first] = last_id, np.nan
            row, frames[count] = rows[count], spot.frame
            count += 1
            row[0], row[1], row[2], row[3] = box.box[0], box.box[1], box.box[2], box.box[3]
            row[4], row[6] = first.id, box.class_id
            row[5] = detections[spot.before if spot.before >= 0 else spot.after, 4]
            row[7], row[8] = -1, np.nan
            if seen:
                row[7], row[8] = spot.before - moments[spot.frame].first_node, _calibrated(confidences[box.first])
                confidences[box.first] = 1.0
    for node in nodes:
        if node.previous >= 0:
            node.id = nodes[node.previous].id
    return rows[:count], frames[:count], last_id


@fast
def _calibrated(confidence: float) -> float:
    """From the odds of this very link to those of both boxes showing one object, fitted on the training splits.

    Most doubt is only about which of an object's boxes comes next.
    """
    doubt = 1 - confidence
    return 0.997 - 0.2 * doubt - 0.15 * doubt**2
