"""SEAT's target state table: what really happened to each target and detection (sections 3.2 and 3.3)."""

from enum import IntEnum

import numpy as np

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.core.assignment import assigned_columns
from trackwright.core.boxes import overlaps
from trackwright.core.tables import Detections, Tracks

FALSE, UNKNOWN = -1, -2
"""In place of an identity: a box on nothing, and one that the labels do not speak of."""


class Presence(IntEnum):
    DETECTED = 0
    UNDETECTED = 1
    ABSENT = 2


class Event(IntEnum):
    SUCCESS = 1
    IGNORED = 2
    MISSING = 3
    NEW = 4
    DISAPPEARED = 5
    FALSE_POSITIVE = 6


STATE_TABLE = np.array(
    [
        [Event.SUCCESS, Event.MISSING, Event.DISAPPEARED],
        [Event.IGNORED, Event.IGNORED, Event.IGNORED],
        [Event.NEW, Event.IGNORED, Event.IGNORED],
    ]
)
"""An object's event, by its presence before and now."""


def events(identities: Integers, before: Integers | Presence, now: Integers | Presence) -> Integers:
    """The event of each target or detection."""
    unmatched = np.where(identities == FALSE, Event.FALSE_POSITIVE, Event.IGNORED)
    return np.where(identities >= 0, STATE_TABLE[before, now], unmatched)


def true_association(targets: Integers, detections: Integers) -> Mask:
    """The ground-truth association matrix G, from identities that broadcast against each other."""
    return np.asarray((targets == detections) & (targets >= 0))


class Ledger:
    """Detections matched with the ground truth, frame by frame. Both tables are in order of frame.

    Identities must not be negative. `unknown` marks detections that are no false positives even if they match
    nothing; `preference` scales each detection's claim to an object that others overlap too.
    """

    def __init__(
        self,
        truth: Tracks,
        detections: Detections,
        unknown: Mask | bool = False,
        min_iou: float = 0.5,
        preference: Floats | None = None,
    ) -> None:
        frames = np.union1d(truth.frame, detections.frame)
        starts, columns, ious = overlaps(detections.box, detections.edges(frames), truth.box, truth.edges(frames))
        gains = np.where(ious >= min_iou, ious**2, 0)
        if preference is not None:
            gains *= np.repeat(preference, np.diff(starts))
        self.truth_rows = assigned_columns(starts, columns, gains, len(truth))
        """For each detection, its row of the ground truth, or -1."""
        self.identities = np.append(truth.id, FALSE)[self.truth_rows]
        self.identities[(self.truth_rows < 0) & unknown] = UNKNOWN
        self._presence = np.append(np.full(len(truth), Presence.UNDETECTED), Presence.ABSENT)
        self._presence[self.truth_rows[self.truth_rows >= 0]] = Presence.DETECTED
        self._stride = frames.max(initial=0) + 1
        keys = truth.id * self._stride + truth.frame
        self._order = np.append(np.argsort(keys), -1)
        self._keys = np.append(np.sort(keys), np.iinfo(np.int64).max)

    def find(self, identities: Integers, frames: Integers) -> Integers:
        """The ground truth's row for each identity in its frame, or -1."""
        keys = identities * self._stride + frames
        places = np.searchsorted(self._keys, keys)
        return np.where((self._keys[places] == keys) & (frames < self._stride), self._order[places], -1)

    def presence(self, identities: Integers, frames: Integers) -> Integers:
        return np.asarray(self._presence[self.find(identities, frames)])
