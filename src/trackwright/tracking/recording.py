"""The built-in tracker on a whole recording."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.observations import Observation
from trackwright.core.tables import Tracks
from trackwright.tracking.engine import Engine, Frame
from trackwright.tracking.inputs import warn_of_dropped
from trackwright.tracking.intake import Intake
from trackwright.tracking.model import ModelLike, as_model
from trackwright.tracking.rewind.rewinder import Rewinder

_FRAMES_A_PART = 1000


def track_recording(
    frames: Iterable[Observation], *, fps: float, frame_size: tuple[int, int] | None, model: ModelLike, online: bool
) -> Tracks:
    engine = Engine(as_model(model).policy, fps, frame_size)
    intake = Intake(engine, fps)
    numbered = (
        (seen.number, Frame(*intake.take(seen.detections, seen.image, seen.time, seen.embeddings))) for seen in frames
    )
    return follow(engine, numbered, online)


def follow(engine: Engine, frames: Iterable[tuple[int, Frame]], online: bool) -> Tracks:
    """Track numbered frames, as they come or with hindsight."""
    parts = list((_online if online else _rewound)(engine, iter(frames)))
    tracks = _joined(parts or [_table(np.empty((0, 8)), np.empty(0, np.int64))])
    return tracks if online else with_voted_classes(tracks)


def _online(engine: Engine, frames: Iterator[tuple[int, Frame]]) -> Iterator[Tracks]:
    while part := {number: engine.advance(*frame).copy() for number, frame in islice(frames, _FRAMES_A_PART)}:
        yield _table(np.concatenate(list(part.values())), np.repeat(list(part), [len(rows) for rows in part.values()]))
    warn_of_dropped(int(engine.scene["n_dropped"][0]))


def _rewound(engine: Engine, frames: Iterator[tuple[int, Frame]]) -> Iterator[Tracks]:
    numbers: deque[int] = deque()

    def unnumbered() -> Iterator[Frame]:
        for number, frame in frames:
            numbers.append(number)
            yield frame

    rewinder = Rewinder(engine)
    for rows, counts, _, _ in rewinder.rewind(unnumbered()):
        yield _table(rows, np.repeat([numbers.popleft() for _ in counts], counts))
    warn_of_dropped(rewinder.n_dropped)


def _table(rows: Floats, frames: Integers) -> Tracks:
    return Tracks(
        frame=frames,
        box=rows[:, :4],
        id=rows[:, 4].astype(np.int64),
        score=rows[:, 5].copy(),
        class_id=rows[:, 6].astype(np.int64),
        detection_index=rows[:, 7].astype(np.int64),
        filled=rows[:, 7] < 0,
        link_confidence=rows[:, 8].copy() if rows.shape[1] > 8 else np.full(len(rows), np.nan),
    )


def _joined(parts: list[Tracks]) -> Tracks:
    """Column by column, each freed as it is joined, so that a long recording is never held twice."""
    columns = {name: np.concatenate([vars(part).pop(name) for part in parts]) for name in parts[0].columns()}
    return Tracks(**columns)  # type: ignore[arg-type]


def with_voted_classes(tracks: Tracks) -> Tracks:
    """Each track takes the class that most of its boxes have."""
    if len(tracks) and np.ptp(tracks.class_id):
        classes, choices = np.unique(tracks.class_id, return_inverse=True)
        ballots, votes = np.unique(tracks.id * len(classes) + choices, return_counts=True)
        winners = np.zeros(tracks.id.max() + 1, np.int64)
        for_id, for_class = np.divmod(ballots[np.argsort(votes, kind="stable")], len(classes))
        winners[for_id] = classes[for_class]
        return replace(tracks, class_id=winners[tracks.id])
    return tracks
