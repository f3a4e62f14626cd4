"""The papers' trackers, and the one way to run any method on a recording."""

from collections.abc import Iterable

import numpy as np

from trackwright.core.observations import Observation
from trackwright.core.tables import Tracks
from trackwright.tracking.model import ModelLike
from trackwright.tracking.tracker import Tracker


def track_frames(
    frames: Iterable[Observation],
    *,
    fps: float,
    frame_size: tuple[int, int] | None,
    method: str | None = None,
    model: ModelLike = None,
    online: bool = False,
) -> Tracks:
    tracker = Tracker(fps, frame_size, model)
    found = {frame.number: tracker.update(frame.detections, frame.image, frame.time) for frame in frames}
    rows = np.concatenate([np.empty((0, 8)), *found.values()])
    return Tracks(
        frame=np.repeat(list(found), [len(part) for part in found.values()]),
        box=rows[:, :4],
        id=rows[:, 4].astype(int),
        score=rows[:, 5],
        class_id=rows[:, 6].astype(int),
        detection_index=rows[:, 7].astype(int),
        filled=rows[:, 7] < 0,
    )
