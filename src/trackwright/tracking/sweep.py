"""One pass of the online tracker over frames in hand, with a record of all it decided."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers, Records
from trackwright.tracking.engine import Engine, Frame
from trackwright.tracking.policy import CONTEST, VERDICT


class Sweep(NamedTuple):
    contests: Records
    verdicts: Records
    verdict_frames: Integers
    """Counted from 0, in the order given."""
    times: Floats
    """Of each frame, on the tracker's own clock."""
    shifts: Floats
    """(frames, 2): how far the whole scene moved into each frame, beyond the camera motion given."""

    def previous(self, n_detections: int) -> Integers:
        """Each detection's predecessor in its track, or -1."""
        previous, seen = np.full(n_detections, -1), self.verdicts["seen"]
        previous[self.verdicts["detection"][seen]] = self.verdicts["previous"][seen]
        return previous


def sweep(engine: Engine, frames: Iterable[Frame]) -> Sweep:
    contests, verdicts, counts, times, shifts = bytearray(), bytearray(), [], [], []
    time, shift = engine.scene["time"], engine.scene["shift"][0]
    for frame in frames:
        engine.advance(*frame)
        asked, judged = engine.last_decisions()
        contests += asked
        verdicts += judged
        counts.append(len(judged) // VERDICT.itemsize)
        times.append(time[0])
        shifts.append(shift.tolist())
    verdict_frames = np.repeat(np.arange(len(counts)), counts)
    return Sweep(
        np.frombuffer(contests, CONTEST),
        np.frombuffer(verdicts, VERDICT),
        verdict_frames,
        np.array(times),
        np.array(shifts),
    )


def reverse(frames: list[Frame]) -> list[Frame]:
    """The same frames with time running backward."""
    undone = [None if frame.warp is None else _inverse(frame.warp) for frame in frames[:0:-1]]
    return [
        Frame(frame.detections, -frame.time, frame.embeddings, warp)
        for frame, warp in zip(frames[::-1], [None, *undone], strict=True)
    ]


def _inverse(warp: Floats) -> Floats:
    return np.linalg.inv(np.vstack([warp, (0, 0, 1)]))[:2]


def link_probabilities(logits: Floats, rows: Integers, columns: Integers) -> Floats:
    """Of each cell against its row, its column and leaving both unmatched: the softmax that training fits."""
    odds = np.exp(np.minimum(logits, 25, dtype=np.float64))
    return np.asarray(odds / (1 + np.bincount(rows, odds)[rows] + np.bincount(columns, odds)[columns] - odds))
