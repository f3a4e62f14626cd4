"""One sequence's ground truth and results, prepared for every metric."""

from typing import TypeAlias

import numpy as np

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.core.tables import Tracks
from trackwright.evaluation.matching import Overlaps
from trackwright.evaluation.protocols import Protocol

Counts: TypeAlias = dict[str, Floats | float]
"""Sums over a sequence. Those of several sequences add up, and the scores follow from them."""


class Comparison:
    """The boxes that count, where they overlap, and which pairs of identities ever do."""

    def __init__(self, truth: Tracks, tracks: Tracks, protocol: Protocol) -> None:
        truth, tracks = _by_frame(truth), _by_frame(tracks)
        overlaps = Overlaps.between(truth, tracks)
        counted, kept = protocol.counted(truth), ~protocol.excused(truth, overlaps)
        self.overlaps = overlaps.among(counted, kept)
        self.truth = Side(truth, counted)
        self.tracks = Side(tracks, kept)
        width = max(len(self.tracks.ids), 1)
        keys = self.truth.owner[self.overlaps.rows] * width + self.tracks.owner[self.overlaps.columns]
        pairs, self.pair = _enumerate(keys)
        """For each cell, the number of its pair of identities."""
        self.pair_truth, self.pair_track = np.divmod(pairs, width)
        """For each pair, in ascending order, the places of its identities in `truth.ids` and `tracks.ids`."""

    def sum_by_pair(self, values: Floats) -> Floats:
        return np.bincount(self.pair, values, len(self.pair_truth)).astype(float, copy=False)


class Side:
    """The boxes of the ground truth or of the results, in order of frame."""

    def __init__(self, table: Tracks, rows: Mask) -> None:
        self.frame, self.box = table.frame[rows], table.box.compress(rows, axis=0)
        self.ids, self.owner = _enumerate(table.id[rows])
        """The distinct identities, and each box's place among them."""
        self.lengths = np.bincount(self.owner, minlength=len(self.ids))

    def __len__(self) -> int:
        return len(self.frame)


def _by_frame(table: Tracks) -> Tracks:
    """Without the columns that scoring does not read, which would only be moved about."""
    order = np.argsort(table.frame, kind="stable")
    columns = {name: getattr(table, name).take(order, axis=0) for name in ("frame", "id", "box", "score", "class_id")}
    return Tracks(**columns)


def _enumerate(values: Integers) -> tuple[Integers, Integers]:
    """The distinct values and each value's place among them. Small values need no sorting."""
    if not len(values) or values.min() < 0 or values.max() > 8 * len(values):
        return np.unique(values, return_inverse=True)
    present = np.bincount(values) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[values]
