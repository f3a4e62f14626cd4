"""What the papers' trackers do alike: take boxes in, pair them up, and hand tracks out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.boxes import overlaps
from trackwright.core.observations import Observation
from trackwright.core.tables import Tracks
from trackwright.tracking.gating import are_valid
from trackwright.tracking.inputs import as_detections, warn_of_dropped, with_class


def usable(frames: Iterable[Observation]) -> Iterator[tuple[Observation, Integers]]:
    """Each frame, its detections as (N, 6), with the rows that can be tracked. The others are counted in the log."""
    dropped = 0
    for frame in frames:
        rows = with_class(as_detections(frame.detections))
        kept = np.flatnonzero(are_valid(rows))
        dropped += len(rows) - len(kept)
        yield frame._replace(detections=rows), kept
    warn_of_dropped(dropped)


def score_levels(scores: Floats, lowest: float, highest: float) -> Floats:
    """The paper's score over the highest score, counted from the lowest where some are negative."""
    floor = min(lowest, 0.0)
    return (scores - floor) / (highest - floor) if highest > max(lowest, floor) else np.ones(len(scores))


def sizes(boxes: Floats) -> Floats:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def share_inside(boxes: Floats, frame_size: tuple[int, int] | None) -> Floats:
    if frame_size is None:
        return np.ones(boxes.shape[:-1])
    return np.asarray(sizes(np.minimum(np.maximum(boxes, 0), (*frame_size,) * 2)).prod(-1) / sizes(boxes).prod(-1))


def touching(a: Floats, b: Floats) -> tuple[Integers, Integers, Floats]:
    """Every overlapping pair, in order: its row of `a`, its row of `b`, and its IoU."""
    starts, columns, ious = overlaps(a, np.array([0, len(a)]), b, np.array([0, len(b)]))
    return np.repeat(np.arange(len(a)), np.diff(starts)), columns, ious


def interpolated(tracks: Tracks, longest_step: int) -> Tracks:
    """With straight lines drawn between a track's boxes that are up to `longest_step` frames apart."""
    tracks = tracks[np.lexsort((tracks.frame, tracks.id))]
    steps = np.diff(tracks.frame)
    missing = np.where((np.diff(tracks.id) == 0) & (steps <= longest_step), steps - 1, 0)
    before = np.repeat(np.arange(len(missing)), missing)
    ahead = np.arange(len(before)) - np.searchsorted(before, before) + 1
    filled = tracks[before]
    filled.frame += ahead
    filled.box += (tracks.box[before + 1] - filled.box) * (ahead / steps[before])[:, None]
    filled.detection_index[:], filled.filled[:] = -1, True
    return Tracks.concatenate([tracks, filled])


def numbered(tracks: Tracks) -> Tracks:
    """In order of frame and identity, with identities from 1 in order of appearance."""
    tracks = tracks[np.lexsort((tracks.id, tracks.frame))]
    _, first, inverse = np.unique(tracks.id, return_index=True, return_inverse=True)
    tracks = replace(tracks, id=np.argsort(np.argsort(first))[inverse] + 1)
    return tracks[np.lexsort((tracks.id, tracks.frame))]
