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

    def previous(self, n_detections: int) -> Integers:
        """Each detection's predecessor in its track, or -1."""
        previous, seen = np.full(n_detections, -1), self.verdicts["seen"]
        previous[self.verdicts["detection"][seen]] = self.verdicts["previous"][seen]
        return previous


def sweep(engine: Engine, frames: Iterable[Frame]) -> Sweep:
    contests, verdicts, counts = bytearray(), bytearray(), []
    n_contests, n_verdicts = engine.scene["n_contests"], engine.scene["n_verdicts"]
    for frame in frames:
        engine.advance(*frame)
        contests += engine.room.contests[: n_contests[0]].tobytes()
        verdicts += engine.room.verdicts[: n_verdicts[0]].tobytes()
        counts.append(n_verdicts[0])
    verdict_frames = np.repeat(np.arange(len(counts)), counts)
    return Sweep(np.frombuffer(contests, CONTEST), np.frombuffer(verdicts, VERDICT), verdict_frames)


def link_probabilities(logits: Floats, rows: Integers, columns: Integers) -> Floats:
    """Of each cell against its row, its column and leaving both unmatched: the softmax that training fits."""
    odds = np.exp(np.minimum(logits, 25, dtype=np.float64))
    return np.asarray(odds / (1 + np.bincount(rows, odds)[rows] + np.bincount(columns, odds)[columns] - odds))
