"""From pixels to the boxes that are tracked: detector, cache, choice of classes and removal of duplicates."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from os import PathLike
from typing import Any, TypeAlias

import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.boxes import paired_iou
from trackwright.core.errors import InputError
from trackwright.core.observations import Observation
from trackwright.core.tables import Detections
from trackwright.io.progress import progress
from trackwright.io.sources import Source
from trackwright.pipeline.detection_cache import DetectionCache
from trackwright.tracking.inputs import as_detections
from trackwright.vision.detector import DEFAULT_DETECTOR, TransformersDetector, digest, min_score

Detector: TypeAlias = str | PathLike[str] | Callable[[Image], Any]
"""A transformers model's name or folder, or a function from a BGR image to what `Tracker.update` takes."""
Classes: TypeAlias = str | int | Sequence[str | int] | None

_DUPLICATE_IOU = 0.7
_PEOPLE = ("person", "people", "pedestrian", "human")


def detect(source: Source, detector: Detector, classes: Classes = None) -> tuple[Iterator[Observation], dict[int, str]]:
    """The source's frames with their boxes, found as the frames are consumed, and the names of the classes."""
    if source.footage is None:
        raise InputError(f"{source.path} has no video or images to run a detector on")
    if not callable(detector):
        detector = TransformersDetector(detector)
    if isinstance(detector, TransformersDetector):
        return _with_model(source, detector, classes, DetectionCache(digest(source.footage.files), detector.cache_key))
    names = dict(getattr(detector, "class_names", {}))
    wanted = class_numbers(classes, names)
    return _observe(source, lambda number, image: _of_classes(_as_rows(detector(image.copy())), wanted)), names


def detect_all(source: Source, detector: Detector | None, classes: Classes = None) -> Detections:
    """Every frame's boxes as one table. Without a detector, the default one is used."""
    frames, names = detect(source, detector or DEFAULT_DETECTOR, classes)
    found = {frame.number: frame.detections for frame in progress(frames, f"Detecting in {source.name}", source.length)}
    rows, numbers = np.concatenate(list(found.values())), np.repeat(list(found), list(map(len, found.values())))
    return Detections(
        frame=numbers, box=rows[:, :4], score=rows[:, 4], class_id=rows[:, 5].astype(int), class_names=names
    )


def class_numbers(classes: Classes, names: dict[int, str]) -> list[int] | None:
    """The classes given by name or number, also with commas between them. None stands for all."""
    given = [classes] if isinstance(classes, str | int) else classes or ()
    words = [word.strip() for item in given for word in str(item).casefold().split(",") if word.strip()]
    if not words or "all" in words:
        return None
    numbers = []
    for word in words:
        named = [number for number, name in names.items() if name.casefold() == word]
        if not named and not (word.isdecimal() and (not names or int(word) in names)):
            known = (
                f"The classes are: {', '.join(sorted(names.values(), key=str.casefold))}"
                if names
                else "These classes have numbers only"
            )
            raise InputError(f"There is no class {word!r}. {known}.")
        numbers += named or [int(word)]
    return numbers


def _with_model(
    source: Source, model: TransformersDetector, classes: Classes, cache: DetectionCache
) -> tuple[Iterator[Observation], dict[int, str]]:
    about = cache.about(lambda: {"class_names": model.class_names, "model_type": model.model_type})
    names = {int(number): name for number, name in about["class_names"].items()}
    wanted = class_numbers(classes or [name for name in names.values() if name.casefold() in _PEOPLE], names)

    def boxes(number: int, image: Image) -> Floats:
        rows = _of_classes(cache.rows(number, partial(model, image)), wanted)
        return _without_duplicates(rows[rows[:, 4] >= min_score(about["model_type"])])

    def frames() -> Iterator[Observation]:
        with closing(cache):
            yield from _observe(source, boxes)

    return frames(), names


def _observe(source: Source, boxes: Callable[[int, Image], Floats]) -> Iterator[Observation]:
    for number, time, image in source.frames():
        yield Observation(number, time, np.empty((0, 6)) if image is None else boxes(number, image), image)


def _as_rows(found: Any) -> Floats:
    rows = as_detections(found)
    return np.pad(rows, ((0, 0), (0, 6 - rows.shape[1])))


def _of_classes(rows: Floats, wanted: list[int] | None) -> Floats:
    return rows if wanted is None else rows[np.isin(rows[:, 5], wanted)]


def _without_duplicates(rows: Floats) -> Floats:
    """Non-maximum suppression within each class."""
    rows = rows[np.argsort(-rows[:, 4], kind="stable")]
    alike = (paired_iou(rows[:, None, :4], rows[None, :, :4]) > _DUPLICATE_IOU) & (rows[:, None, 5] == rows[:, 5])
    kept = np.ones(len(rows), bool)
    for index in range(len(rows)):
        kept[index] = not (alike[index, :index] & kept[:index]).any()
    return rows[kept]
