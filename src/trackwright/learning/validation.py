"""Checking a model on labelled frames that it has not learned from."""

from collections.abc import Iterable, Sequence

import numpy as np

from trackwright.core.tables import Tracks
from trackwright.evaluation.protocols import on_distractors
from trackwright.evaluation.scores import evaluate
from trackwright.learning.events import UNKNOWN, Ledger
from trackwright.learning.recording import Recording
from trackwright.methods import track_frames
from trackwright.tracking.engine import Engine
from trackwright.tracking.model import BUILTIN, Model
from trackwright.tracking.recording import follow

_ISLAND_GAP_SECONDS, _LEAD_IN_SECONDS = 10.0, 1.0
_LEAST_FRAMES = 4


def labelled_parts(recording: Recording) -> list[Recording]:
    """The stretches that have labels, each with a moment before and after."""
    frames = np.union1d(recording.truth.frame, np.flatnonzero(recording.complete))
    margin = round(_LEAD_IN_SECONDS * recording.fps)
    islands = np.split(frames, np.flatnonzero(np.diff(frames) > _ISLAND_GAP_SECONDS * recording.fps) + 1)
    spans = [(max(at[0] - margin, 1), min(at[-1] + margin, recording.length)) for at in islands if len(at)]
    return [recording.part(np.arange(first, last + 1)) for first, last in spans]


def split(recordings: Sequence[Recording], share: float) -> tuple[list[Recording], list[Recording]]:
    """The start of each recording, with `share` of its labelled frames, and the rest."""
    starts, ends = [], []
    for recording in recordings:
        frames = np.unique(recording.counted_truth().frame)
        if len(frames) >= _LEAST_FRAMES:
            cut = frames[int(len(frames) * share)]
            starts.append(recording.part(np.arange(1, cut)))
            ends.append(recording.part(np.arange(cut, recording.length + 1)))
    return starts, ends


def tracks_of(recording: Recording, model: Model, online: bool) -> Tracks:
    if model.method == BUILTIN:
        engine = Engine(model.policy, recording.fps, recording.frame_size)
        return follow(engine, enumerate(recording.frames(), 1), online)
    frames = recording.observations(with_images=True)
    return track_frames(frames, fps=recording.fps, frame_size=recording.frame_size, model=model, online=online)


def scores_of(trials: Iterable[tuple[Recording, Model]], online: bool) -> dict[str, float]:
    """The combined scores of each model on its recording. Where labels are incomplete, no box counts as false."""
    truths, results = {}, {}
    for index, (recording, model) in enumerate(trials):
        truth, tracks = recording.counted_truth(), tracks_of(recording, model, online)
        if not recording.complete[1:].all():
            tracks = tracks[Ledger(truth, tracks, ~recording.complete[tracks.frame]).identities != UNKNOWN]
        truths[str(index)], results[str(index)] = truth, tracks[~on_distractors(recording.truth, tracks)]
    return evaluate(truths, results, "MOT15").combined  # Each recording's own protocol has been applied.
