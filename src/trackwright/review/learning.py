"""From a person's work to a better model, and from that to better tracks."""

from dataclasses import replace
from functools import partial
from os import PathLike

import numpy as np

from trackwright.core.errors import InputError
from trackwright.learning.events import Ledger
from trackwright.learning.recording import Recording
from trackwright.learning.validation import labelled_parts
from trackwright.pipeline.detect import Classes, Detector, detect_all
from trackwright.pipeline.settings import Settings
from trackwright.pipeline.track import track_source
from trackwright.review.board import Change
from trackwright.review.holding import differences, fit_round_edits, fixed_rows
from trackwright.review.project import Project, model_bytes, model_from
from trackwright.review.rows import by_frame, from_table, joined, to_detections, to_tracks
from trackwright.tracking.model import Model

_LEAST_FOUND = 0.3


def recording_of(
    project: Project | str | PathLike[str], detector: Detector | None = None, classes: Classes = None
) -> Recording:
    """A project, or its file, as training data. Boxes that nobody edited or reviewed are not part of the truth.

    Interpolated boxes are too smooth to stand for detections: a model that learns from them fails on real ones.
    A project that has no others gets the detector's, in its labelled stretches.
    """
    project = project if isinstance(project, Project) else Project(project)
    rows = project.board.rows()
    truth = to_tracks(by_frame(rows[fixed_rows(project, rows)]), project.class_names)
    if not len(truth):
        raise InputError(
            f"{project.store.path} has nothing to learn from yet. Edit tracks, or mark frames as reviewed."
        )
    stored = project.store.detections()
    detections = to_detections(stored)
    last = max(project.source.length, truth.frame.max(), detections.frame.max(initial=1))
    complete = [np.arange(first, min(end, last) + 1) for first, end in project.reviewed]
    with_boxes = partial(
        Recording.of, project.source, truth, complete_frames=np.concatenate([truth.frame[:0], *complete])
    )
    if not project.note("interpolated"):
        return replace(with_boxes(detections), smoothed=bool(stored["id"].any()))
    frames = {number for part in labelled_parts(with_boxes(detections)) for number in part.originals.tolist()}
    if classes is None:  # As the tracks came: the detector does not know a class that was named in the editor.
        names = project.log[0].notes["class_names"]
        classes = [names[number] for number in map(str, np.unique(detections.class_id)) if number in names]
    try:
        recording = with_boxes(detect_all(project.source, detector, classes, frames))
        if (Ledger(recording.truth, recording.boxes).truth_rows >= 0).sum() < _LEAST_FOUND * len(truth):
            raise InputError("The detector finds few of the labelled objects.")
    except InputError as error:
        raise InputError(
            f"The project's tracks are interpolated, so learning needs a detector's boxes. {error} "
            f"`trackwright train {project.store.path}` takes the --detector and --classes that made the tracks."
        ) from error
    return recording


def learn(project: Project) -> tuple[str, Change | None]:
    """Adapt the model and track again. Gives a sentence on how it went, and no change if the model got no better."""
    from trackwright.pipeline import train

    outcome = train.learn([recording_of(project)], _model(project), project.note("method"))
    if not outcome.improved:
        return outcome.summary, None
    change = track_again(project, outcome.model)
    return outcome.summary, replace(change, title="Learn and track again", model=model_bytes(outcome.model))


def track_again(project: Project, model: Model | None = None) -> Change:
    """Replace every box that nobody edited or reviewed."""
    settings = Settings(method=project.note("method"), model=model or _model(project))
    tracks = track_source(project.source, settings, to_detections(project.store.detections()))
    old, added = project.board.rows(), fit_round_edits(project, from_table(tracks))
    fixed = fixed_rows(project, old)
    return Change("Track again", old[~fixed], added, {"tracked": differences(old, joined([old[fixed], added]))})


def _model(project: Project) -> Model | None:
    data = project.model_file()
    return model_from(data) if data else None
