"""Tracking one recording."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from trackwright.core.errors import InputError
from trackwright.core.observations import Observation
from trackwright.core.tables import Detections, Tracks
from trackwright.io.address import is_url
from trackwright.io.formats import read_detections
from trackwright.io.progress import progress
from trackwright.io.sources import Source, find_source
from trackwright.methods import track_frames
from trackwright.pipeline.detect import Classes, Detector, class_numbers
from trackwright.pipeline.keyframes.track import track_pixels
from trackwright.pipeline.settings import Settings
from trackwright.tracking.model import ModelLike


def track(
    source: str | PathLike[str] | Detections,
    detections: str | PathLike[str] | Detections | None = None,
    *,
    detector: Detector | None = None,
    classes: Classes = None,
    detect_every: int | None = None,
    fps: float | None = None,
    online: bool = False,
    method: str | None = None,
    model: ModelLike = None,
) -> Tracks:
    """Track a recording.

    Args:
        source: A video, a folder of images, a MOTChallenge sequence, or detections as a file or a table.
        detections: The boxes to track. Without them, the source's own are used, or else the detector's.
        detector: A transformers model's name or folder, an ONNX file, or a function from a BGR image to rows of
            x1, y1, x2, y2, score and, optionally, class.
        classes: The names or numbers of the classes to track, or "all". A transformers model's default is people.
        detect_every: Run the detector on every Nth frame. By default a model runs as often as the footage needs, and
            a function on every frame.
        fps: Overrides the source's frame rate and timestamps.
        online: Use nothing from later frames. Otherwise the recording is rewound.
        method: A tracker other than the built-in one.
        model: A trained model, or its file.
    """
    if is_url(source):
        del source  # It may hold a password, and some tools print a traceback's variables.
        raise InputError("`track` takes a recording on disk. For a URL, use `track_stream`.")
    settings = Settings(
        detector=detector, classes=classes, detect_every=detect_every, online=online, method=method, model=model
    )
    if not isinstance(source, Detections):
        return track_source(find_source(source, fps), settings, detections)
    if detections is not None:
        raise InputError("The source is a table of detections, so no others can be given.")
    return track_source(Source("detections", Path("detections"), given_fps=fps), settings, source)


def track_source(
    source: Source, settings: Settings, detections: str | PathLike[str] | Detections | None = None
) -> Tracks:
    """Decode, detect and track in one pass over the frames."""
    if detections is not None and settings.detector is not None:
        raise InputError("Give either detections or a detector, not both.")
    if detections is None and settings.detector is None:
        detections = source.detections
    if detections is None:
        return track_pixels(source, settings)
    if not isinstance(detections, Detections):
        detections = read_detections(detections, **source.format_options)
    wanted = class_numbers(settings.classes, detections.class_names)
    if wanted is None or not len(detections):
        return _follow(source, settings, source.observations(detections), detections.class_names)
    return _follow_classes(source, settings, detections.by_frame(), wanted)


def _follow_classes(source: Source, settings: Settings, table: Detections, wanted: list[int]) -> Tracks:
    """Track some of the classes. `detection_index` still counts all of a frame's rows."""
    chosen = np.flatnonzero(np.isin(table.class_id, wanted))
    if not len(chosen):
        present = np.unique(table.class_id).tolist()
        raise InputError(f"{source.name} has no box of the chosen classes. Its boxes are of the classes {present}.")
    tracks = _follow(source, settings, source.observations(table[chosen]), table.class_names)
    seen = tracks.detection_index >= 0
    rows = chosen[np.searchsorted(table.frame[chosen], tracks.frame[seen]) + tracks.detection_index[seen]]
    tracks.detection_index[seen] = rows - np.searchsorted(table.frame, tracks.frame[seen])
    return tracks


def _follow(source: Source, settings: Settings, frames: Iterator[Observation], class_names: dict[int, str]) -> Tracks:
    tracks = track_frames(
        progress(frames, f"Tracking {source.name}", source.length),
        fps=source.fps,
        frame_size=source.frame_size,
        method=settings.method,
        model=settings.model,
        online=settings.online,
    )
    return replace(tracks, class_names=class_names)
