"""How the boxes between and around keyframes are placed."""

import numpy as np

from trackwright.core.arrays import Floats, Integers, Records
from trackwright.core.errors import InputError
from trackwright.io.limits import MAX_FRAME
from trackwright.review.rows import NO_ROWS, between, changed, joined, new_rows

_PULL_SECONDS = 0.5
"""A moved box pulls detected boxes this long before and after it."""
_KEY_REACH_SECONDS = 2.0
"""Between keyframes that are nearer, every box follows."""
_MAX_GAP = 100_000


def pulled(rows: Records, frame: int, box: Floats, fps: float) -> tuple[Records, Records]:
    """The part of a track that follows when its box in `frame` is moved to `box`, before and after."""
    first, last = (frame + side * _pull(rows, frame, side, fps) for side in (-1, 1))
    old = between(rows, first + 1, last - 1)
    share = np.interp(old["frame"], [first, frame, last], [0, 1, 0])[:, None]
    return old, changed(old, box=_shifted(old["box"], between(rows, frame, frame)["box"], box, share), held=True)


def _pull(rows: Records, frame: int, side: int, fps: float) -> int:
    """How many frames away, on this side, a moved box stops pulling its neighbours."""
    distances = (rows["frame"] - frame) * side
    beyond = distances > 0
    to_key = distances[beyond & rows["key"]].min(initial=MAX_FRAME)
    to_seen = distances[beyond & ~rows["filled"]].min(initial=MAX_FRAME)
    if to_key < MAX_FRAME and to_key <= max(to_seen, _KEY_REACH_SECONDS * fps):
        return int(to_key)
    if to_seen == MAX_FRAME:  # Boxes that were followed from this one have nothing else to go by.
        return MAX_FRAME
    return max(round(_PULL_SECONDS * fps), 2)


def _shifted(boxes: Floats, old: Floats, new: Floats, share: Floats) -> Floats:
    """`boxes`, moved and scaled by their `share` of what turns `old` into `new`."""
    centres = (boxes[:, :2] + boxes[:, 2:] + share * (new[:, :2] + new[:, 2:] - old[:, :2] - old[:, 2:])) / 2
    growth = (new[:, 2:] - new[:, :2]) / np.maximum(old[:, 2:] - old[:, :2], 1e-3)
    halves = (boxes[:, 2:] - boxes[:, :2]) * (1 + share * (growth - 1)) / 2
    return np.hstack([centres - halves, centres + halves])


def bridge(before: Records, after: Records) -> Records:
    """Interpolated boxes between two, if there are both."""
    if len(ends := joined([before, after])) < 2:
        return NO_ROWS
    first, last = ends["frame"]
    if last - first > _MAX_GAP:
        raise InputError(f"A gap of more than {_MAX_GAP:,} frames cannot be filled.")
    frames = np.arange(first + 1, last)
    return filled_like(
        ends[0], frames, np.column_stack([np.interp(frames, (first, last), side) for side in ends["box"].T])
    )


def filled_like(like: Records, frames: Integers, boxes: Floats) -> Records:
    inherited = {name: like[name] for name in ("id", "class_id", "classed")}
    return new_rows(len(frames), frame=frames, box=boxes, filled=True, held=True, **inherited)
