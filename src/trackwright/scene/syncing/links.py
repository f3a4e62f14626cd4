"""How much each link of a track is to be doubted, by what its own view shows. Any tracker's boxes will do."""

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.boxes import overlaps
from trackwright.core.tables import Tracks
from trackwright.scene.smoothing import changes, ends

_SIDE_SECONDS = 0.7
_WEIGHTS = {"crowding": 1.5, "unseen": 2.0, "jolt": 1.0, "unsure": 10.0}


def link_doubts(tracks: Tracks, time: Floats) -> Floats:
    """For rows in order of track and then of time, the doubt that each shows the object of the row before it.

    It is 0 for a lone box in steady motion, and some units where boxes cross, go unseen or leap.
    """
    if len(tracks) < 2:
        return np.zeros(len(tracks))
    crowding, unsure = _crowding(tracks), 1 - np.nan_to_num(tracks.link_confidence, nan=1)
    signs = {
        "crowding": (crowding + np.roll(crowding, 1)) / 2,
        "unseen": _unseen_seconds(tracks, time).clip(max=2),
        "jolt": _jolt(tracks, time),
        "unsure": unsure,
    }
    return np.asarray(np.nan_to_num(sum(_WEIGHTS[name] * sign for name, sign in signs.items())))


def _crowding(tracks: Tracks) -> Floats:
    """Each box's largest overlap with another."""
    order = np.argsort(tracks.frame, kind="stable")
    table = tracks[order]
    edges = table.edges(np.unique(table.frame))
    starts, others, ious = overlaps(table.box, edges, table.box, edges)
    rows, largest = np.repeat(np.arange(len(table)), np.diff(starts)), np.zeros(len(table))
    np.maximum.at(largest, order[rows], ious * (rows != others))
    return largest


def _unseen_seconds(tracks: Tracks, time: Floats) -> Floats:
    """The length of the gap between detected boxes that each link is part of."""
    rows, (first, last) = np.arange(len(tracks)), ends(changes(tracks.id))
    before = np.maximum.accumulate(np.where(tracks.filled, first, rows))[np.maximum(rows - 1, first)]
    after = np.minimum.accumulate(np.where(tracks.filled, last, rows)[::-1])[::-1]
    frames = (tracks.frame[after] - tracks.frame[before]).clip(1)
    return np.asarray((time[after] - time[before]) * (frames - 1) / frames)


def _jolt(tracks: Tracks, time: Floats) -> Floats:
    """How far the box's edges stray, in sizes of the box, from the pace that they keep on the two sides of a link."""
    rows, (first, last) = np.arange(len(tracks)), ends(changes(tracks.id))
    clock = np.cumsum(np.diff(time, prepend=time[0]).clip(0))
    previous = np.maximum(rows - 1, first)
    early = np.searchsorted(clock, clock[previous] - _SIDE_SECONDS).clip(first, previous)
    late = np.searchsorted(clock, clock + _SIDE_SECONDS).clip(rows, last)

    def pace(a: np.ndarray, b: np.ndarray) -> Floats:
        return np.asarray((tracks.box[b] - tracks.box[a]) / (time[b] - time[a]).clip(1e-9)[:, None])

    before, after = pace(early, previous), pace(rows, late)
    leap = (pace(previous, rows) - (before + after) / 2) * (time - time[previous])[:, None]
    size = np.sqrt((tracks.box[:, 2:] - tracks.box[:, :2]).clip(1e-9).prod(1))
    return np.asarray((3 * abs(leap) + _SIDE_SECONDS * abs(after - before)).mean(1) / size)
