"""Boxes for the frames between keyframes. `camera` is the picture's shift up to each frame, as (frames, 2)."""

from dataclasses import replace

import numpy as np

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.core.tables import Tracks

_OVERHANG = 0.75
"""How far a track reaches towards a keyframe that lacks it, as a share of the interval."""
_EDGE = 0.01


def interpolated(
    tracks: Tracks, keyframes: Integers, times: Floats, camera: Floats, frame_size: tuple[int, int] | None
) -> Tracks:
    """Each track moves steadily from box to box, as a still camera would see it, and runs on a little at its ends."""
    tracks = tracks[np.lexsort((tracks.frame, tracks.id))]
    frame, place = tracks.frame, np.searchsorted(keyframes, tracks.frame)
    at_edge, hidden = _at_edge(tracks.box, frame_size), np.diff(place) > 1
    went_outside = hidden & at_edge[:-1] & at_edge[1:]
    joined = (np.diff(tracks.id) == 0) & ~went_outside
    has_previous, has_next = np.append(False, joined), np.append(joined, False)
    overhang = (np.ceil(_OVERHANG * np.diff(keyframes, prepend=keyframes[0], append=keyframes[-1])) - 1).clip(0)
    n_before = np.where(has_previous, 0, overhang[place]).astype(int)
    n_after = np.where(has_next, np.diff(frame, append=0) - 1, overhang[place + 1]).astype(int)

    row, offset = _spread(n_before, n_after)
    other = np.where(has_next[row], row + 1, row - has_previous[row])
    moment = frame[row] + offset - 1
    span = times[frame[other] - 1] - times[frame[row] - 1]
    share = ((times[moment] - times[frame[row] - 1]) / np.where(span, span, np.inf))[:, None]
    centre = (tracks.box[:, :2] + tracks.box[:, 2:]) / 2 - camera[frame - 1]
    size = tracks.box[:, 2:] - tracks.box[:, :2]
    centre = centre[row] + share * (centre[other] - centre[row]) + camera[moment]
    half = (size[row] + share.clip(0) * (size[other] - size[row])) / 2
    boxes = np.where(offset[:, None] == 0, tracks.box[row], np.hstack([centre - half, centre + half]))
    unseen = (offset > 0) & has_next[row] & (np.append(hidden, False)[row] | tracks.filled[other])
    full = _moved(tracks, row, offset, boxes)
    full.filled |= unseen
    return full[(offset == 0) | (offset > 0) & has_next[row] & ~unseen | _in_view(boxes, frame_size)].by_frame()


def carried(tracks: Tracks, keyframes: Integers, shifts: list[Floats], camera: Floats) -> Tracks:
    """Each box follows its detection's `shifts` until the next keyframe, or the camera if it had no detection."""
    next_keyframe = np.append(keyframes, len(shifts) + 1)[np.searchsorted(keyframes, tracks.frame, "right")]
    row, offset = _spread(np.zeros(len(tracks), int), next_keyframe - tracks.frame - 1)
    start, detection = tracks.frame[row] - 1, tracks.detection_index[row]
    shift, seen = camera[start + offset] - camera[start], detection >= 0
    first_shifts = np.cumsum([0, *map(len, shifts)])
    shift[seen] = np.concatenate(shifts)[first_shifts[(start + offset)[seen]] + detection[seen]]
    return _moved(tracks, row, offset, tracks.box[row] + np.tile(shift, 2)).by_frame()


def are_interpolated(tracks: Tracks, times: Floats) -> bool:
    """Whether many of the boxes lie between keyframes: their sizes then stay or change steadily, with kinks."""
    tracks = tracks[(tracks.frame >= 1) & (tracks.frame <= len(times))]
    tracks = tracks[np.lexsort((tracks.frame, tracks.id))]
    size, follows = tracks.box[:, 2:] - tracks.box[:, :2], (np.diff(tracks.id) == 0) & (np.diff(tracks.frame) == 1)
    growth, seconds = np.diff(size, axis=0), np.diff(times[tracks.frame - 1])[:, None]
    steady = abs(growth[1:] * seconds[:-1] - growth[:-1] * seconds[1:]).max(1) <= 1e-6 * seconds[1:, 0]
    steady |= abs(growth[1:]).max(1) < 1e-6
    rounded = abs(size - size.round()).max(1)[1:-1] < 1e-6  # Whole pixels are often steady by chance.
    judged = follows[1:] & follows[:-1] & ~rounded
    kinks = size[1:-1][judged & ~steady].round(3)
    few_sizes = len(np.unique(kinks, axis=0)) <= len(kinks) / 2  # As sliding windows and markers have, which stay too.
    return bool((judged & steady).sum() > 0.3 * judged.sum() and not few_sizes)


def _spread(n_before: Integers, n_after: Integers) -> tuple[Integers, Integers]:
    """For each new box, the row that it comes from and how many frames later it is."""
    counts = n_before + 1 + n_after
    row = np.repeat(np.arange(len(counts)), counts)
    return row, np.arange(len(row)) - (counts.cumsum() - counts + n_before)[row]


def _moved(tracks: Tracks, row: Integers, offset: Integers, boxes: Floats) -> Tracks:
    copies = tracks[row]
    copies.detection_index[offset != 0], copies.link_confidence[offset != 0] = -1, np.nan
    return replace(copies, frame=copies.frame + offset, box=boxes)


def _at_edge(boxes: Floats, frame_size: tuple[int, int] | None) -> Mask:
    shares = boxes / np.tile(frame_size or (np.inf, np.inf), 2)
    return np.asarray(((shares < _EDGE) | (shares > 1 - _EDGE)).any(1))


def _in_view(boxes: Floats, frame_size: tuple[int, int] | None) -> Mask:
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    return np.asarray(((centres >= 0) & (centres <= (frame_size or np.inf))).all(1))
