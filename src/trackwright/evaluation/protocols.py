"""MOTChallenge's rules on which ground truth counts, and which results are excused."""

from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Mask
from trackwright.core.errors import InputError
from trackwright.core.tables import Detections, Tracks
from trackwright.evaluation.matching import Overlaps
from trackwright.io.formats.mot import PEDESTRIAN, counts_only_pedestrians, has_mot_classes


class Protocol(NamedTuple):
    name: str
    distractor_classes: tuple[int, ...] = ()
    """Where there are any, only pedestrians count. Otherwise every class does."""

    def counted(self, truth: Tracks) -> Mask:
        # A class below 1 says that the file has none.
        counted: Mask = truth.score != 0
        return counted & (truth.class_id <= PEDESTRIAN) if self.distractor_classes else counted

    def distractors(self, truth: Tracks) -> Mask:
        return np.isin(truth.class_id, self.distractor_classes)

    def excused(self, truth: Tracks, overlaps: Overlaps) -> Mask:
        """The results that go to a distractor when they are matched with all of the ground truth."""
        excused, distractors = np.zeros(overlaps.column_edges[-1], bool), self.distractors(truth)
        if distractors.any():
            cells = overlaps.match(overlaps.close_enough())
            excused[overlaps.columns[cells]] = distractors[overlaps.rows[cells]]
        return excused


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("MOT15"),
        Protocol("MOT16", (2, 7, 8, 12)),
        Protocol("MOT17", (2, 7, 8, 12)),
        Protocol("MOT20", (2, 6, 7, 8, 12)),
    )
}


def choose_protocol(truth: Tracks, name: str | None = None) -> Protocol:
    """The one named, or else MOT17 for ground truth with MOTChallenge's classes and MOT15 for any other.

    The default never drops a row that the file says to count.
    """
    if name is None:
        name = "MOT17" if has_mot_classes(truth) and counts_only_pedestrians(truth.class_id, truth.score) else "MOT15"
    if name.upper() not in PROTOCOLS:
        raise InputError(f"There is no protocol {name!r}. The protocols are {', '.join(PROTOCOLS)}.")
    return PROTOCOLS[name.upper()]


def split_truth(truth: Tracks, protocol: str | None = None) -> tuple[Tracks, Tracks]:
    """The rows that count, and the distractors. Other ignored rows are in neither."""
    rules = choose_protocol(truth, protocol)
    return truth[rules.counted(truth)], truth[rules.distractors(truth)]


def on_distractors(truth: Tracks, found: Detections, protocol: str | None = None) -> Mask:
    """For each row of `found`, in any order, whether scoring leaves it out. `truth` has all its rows."""
    truth, order = truth.by_frame(), np.argsort(found.frame, kind="stable")
    excused = np.empty(len(found), bool)
    excused[order] = choose_protocol(truth, protocol).excused(truth, Overlaps.between(truth, found[order]))
    return excused
