"""What the formats of labelling tools share: they hold whole tracks, each with one label."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.formats.rows import Rows, class_labels, number_classes
from trackwright.io.limits import MAX_INTERPOLATED_BOXES


class Track(NamedTuple):
    id: int | None
    """None where the file has no number for it."""
    label: str
    frames: Integers
    boxes: Floats

    def run_ends(self) -> list[bool]:
        """For each box, whether the next frame has none."""
        return list((np.diff(self.frames, append=-1) != 1).tolist())


def split_tracks(table: Tracks) -> Iterator[Track]:
    """Each identity's boxes in order of frame, labelled with its most frequent class."""
    labels, order = class_labels(table), np.lexsort((table.frame, table.id))
    for rows in np.split(order, np.flatnonzero(np.diff(table.id[order])) + 1) if len(table) else ():
        classes, votes = np.unique(table.class_id[rows], return_counts=True)
        yield Track(int(table.id[rows[0]]), labels[classes[votes.argmax()]], table.frame[rows], table.box[rows])


def join_tracks(tracks: Sequence[Track], first_frame: int) -> Rows:
    """A track without an identity, or with one that another track has at the same time, gets a new one."""
    spare = max((track.id for track in tracks if track.id is not None), default=0)
    ids: list[int] = []
    frames_of: dict[int, Integers] = {}
    for track in tracks:
        number = track.id
        if number is None or (number in frames_of and np.isin(track.frames, frames_of[number]).any()):
            number = spare = spare + 1
        frames_of[number] = np.append(frames_of[number], track.frames) if number in frames_of else track.frames
        ids.append(number)
    classes, names = number_classes(track.label for track in tracks)
    lengths = np.array([len(track.frames) for track in tracks], int)
    columns = {
        "frame": np.concatenate([np.empty(0), *(track.frames for track in tracks)]),
        "box": np.concatenate([np.empty((0, 4)), *(track.boxes for track in tracks)]),
        "id": np.repeat(ids, lengths),
        "class_id": np.repeat(classes, lengths),
    }
    return Rows(columns, names, first_frame=first_frame)


class Interpolator:
    """Turns keyframes into a box in every frame, and keeps count over a file."""

    def __init__(self) -> None:
        self._left = MAX_INTERPOLATED_BOXES

    def __call__(self, keys: Sequence[int], stops: Sequence[int], boxes: Any) -> tuple[Integers, Floats]:
        """The object is in view from each of the ascending `keys` until just before its stop."""
        lengths = [max(stop - key, 0) for key, stop in zip(keys, stops, strict=True)]
        self._left -= sum(lengths)
        if self._left < 0:
            raise InputError(f"its keyframes stand for more than {MAX_INTERPOLATED_BOXES:,} boxes, the limit.")
        frames = np.repeat(np.add(keys, lengths) - np.cumsum(lengths), lengths) + np.arange(sum(lengths))
        return frames, np.column_stack([np.interp(frames, keys, side) for side in np.transpose(boxes)])


def upright(box: Floats, degrees: Floats, pivot: Floats) -> Floats:
    """The upright boxes around boxes that are turned clockwise about their pivots."""
    if not degrees.any():
        return box
    cos, sin = np.cos(np.radians(degrees))[:, None], np.sin(np.radians(degrees))[:, None]
    x, y = box[:, [0, 2, 2, 0]] - pivot[:, :1], box[:, [1, 1, 3, 3]] - pivot[:, 1:]
    turned = np.stack([x * cos - y * sin, x * sin + y * cos], -1) + pivot[:, None]
    return np.where(degrees[:, None] == 0, box, np.hstack([turned.min(1), turned.max(1)]))
