"""Small review projects."""

from pathlib import Path

import numpy as np

from trackwright.core.tables import Detections, Tracks
from trackwright.io.sources import Source
from trackwright.review import edits
from trackwright.review.opening import create_project


def walk(identity, first, last, y=0.0, x=0.0, speed=2.0):
    """A box of 20 by 40 that is at `x` in frame 0."""
    frames = np.arange(first, last + 1)
    left = x + speed * frames
    return Tracks(frame=frames, id=identity, box=np.column_stack([left, 0 * left + y, left + 20, 0 * left + y + 40]))


def project_of(folder, *walks, detections=None):
    tracks = Tracks.concatenate(walks) if walks else walk(1, 1, 0)
    if detections is not None:
        detections = Detections(frame=detections.frame, box=detections.box, score=0.9)
    return create_project(Path(folder) / "test.review", Source("test", Path(folder)), tracks, detections)


def do(project, action, **arguments):
    return project.commit(edits.plan(project, action, arguments))


def spans(project):
    """By identity: the first frame, the last, and the number of boxes."""
    return {key: (rows["frame"][0], rows["frame"][-1], len(rows)) for key, rows in project.board.tracks.items()}


def box_at(project, track, frame):
    rows = project.board.track(track)
    [box] = rows["box"][rows["frame"] == frame]
    return box.tolist()


def snapshot(project):
    return project.board.rows().tobytes(), project.reviewed, project.class_names
