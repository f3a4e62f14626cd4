"""Sequences on disk, read for training."""

from collections.abc import Iterable
from os import PathLike

import numpy as np

from trackwright.core.errors import InputError
from trackwright.core.tables import Detections, Tracks
from trackwright.io.formats import read_detections, read_truth
from trackwright.io.sources import Source, find_sources
from trackwright.learning.recording import Recording
from trackwright.pipeline.detect import Classes, Detector, class_numbers, detect_all

Data = str | PathLike[str] | Recording


def read_recordings(
    data: Iterable[Data],
    *,
    partial: bool = False,
    unlabelled: bool = False,
    detector: Detector | None = None,
    classes: Classes = None,
    default_detector: bool = True,
) -> list[Recording]:
    """Each item is a sequence with `gt/gt.txt`, a folder of them, or a recording already read.

    If `unlabelled`, any source will do, and no labels are read. Without `default_detector`, a sequence that has no
    boxes gets none unless a detector is named.
    """
    recordings = []
    for item in data:
        if isinstance(item, Recording):
            recordings.append(item)
            continue
        for source in find_sources(item):
            truth = Tracks.concatenate([]) if unlabelled else _truth(source)
            complete = np.empty(0, np.int64) if partial else None
            has_boxes = source.detections or detector or (source.pixels and default_detector)
            detections = _detections(source, detector, classes) if has_boxes else None
            recordings.append(Recording.of(source, truth, detections, complete))
    return recordings


def _truth(source: Source) -> Tracks:
    if source.truth is None:
        raise InputError(
            f"{source.path} has no gt/gt.txt. Give labelled sequences or review projects, or train with --unlabelled."
        )
    return read_truth(source.truth, **source.format_options)


def _detections(source: Source, detector: Detector | None, classes: Classes) -> Detections:
    """The boxes that tracking the source would use."""
    if source.detections and detector is None:
        table = read_detections(source.detections, **source.format_options)
        wanted = class_numbers(classes, table.class_names)
        return table if wanted is None else table[np.isin(table.class_id, wanted)]
    return detect_all(source, detector, classes)
