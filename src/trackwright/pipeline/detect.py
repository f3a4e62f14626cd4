"""From pixels to the boxes that are tracked: detector, cache, choice of classes and removal of duplicates."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from os import PathLike
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.boxes import paired_iou
from trackwright.core.errors import InputError
from trackwright.core.observations import Observation
from trackwright.core.tables import Detections
from trackwright.io.footage import Frame
from trackwright.io.progress import progress
from trackwright.io.read_ahead import read_ahead
from trackwright.io.sources import Source
from trackwright.pipeline.detection_cache import DetectionCache
from trackwright.tracking.inputs import as_detections, with_class
from trackwright.vision.detector import DEFAULT_DETECTOR, ModelDetector, digest

Detector: TypeAlias = str | PathLike[str] | Callable[[Image], Any]
"""A transformers model's name or folder, an ONNX file, or a function from a BGR image to `Tracker.update`'s input."""
Classes: TypeAlias = str | int | Sequence[str | int] | None

_DUPLICATE_IOU = 0.7
_PEOPLE = ("person", "people", "pedestrian", "human")


class Finder(NamedTuple):
    """A detector, ready for the frames of one source."""

    boxes: Callable[[dict[int, Image]], list[Floats]]
    """From images by frame number to each one's (N, 6) rows."""
    class_names: dict[int, str]
    batch_size: int = 1

    def observe(self, frames: Iterable[Frame]) -> Iterator[Observation]:
        """The frames with their boxes, found as they are consumed."""
        waiting = iter(frames)
        while batch := list(islice(waiting, self.batch_size)):
            images = {number: image for number, _, image in batch if image is not None}
            found = dict(zip(images, self.boxes(images), strict=True))
            for number, time, image in batch:
                yield Observation(number, time, found.get(number, np.empty((0, 6))), image)


@contextmanager
def detecting(
    source: Source, detector: Detector, classes: Classes, task: str, only: Iterable[int] | None = None
) -> Iterator[tuple[Finder, Iterator[Frame]]]:
    """The detector, and the source's frames or `only` those, which are decoded while it works."""
    if (footage := source.footage) is None:
        raise InputError(f"{source.path} has no video or images to run a detector on")
    wanted, count = source.frames(), source.length
    if only is not None:
        numbers = sorted(number for number in only if 1 <= number <= source.length)
        wanted, count = (Frame(n, float(source.times[n - 1]), footage.image(n)) for n in numbers), len(numbers)
    with closing(read_ahead(wanted, footage.frame_size)) as ahead:
        frames = progress(ahead, f"{task} {source.name}", count)
        if callable(detector):
            yield _of_function(detector, classes), frames
            return
        model = ModelDetector(detector)
        with closing(DetectionCache(digest(footage.files), model.cache_key)) as cache:
            about = cache.about(lambda: _about(model))
            yield (
                _of_model(about, classes, lambda images: cache.rows(images, lambda new: model.network.detect(new))),
                frames,
            )


def detect_all(
    source: Source, detector: Detector | None, classes: Classes = None, only: Iterable[int] | None = None
) -> Detections:
    """The boxes of every frame, or of `only` those, as one table. Without a detector, the default one is used."""
    with detecting(source, detector or DEFAULT_DETECTOR, classes, "Detecting in", only) as (finder, frames):
        found = {frame.number: frame.detections for frame in finder.observe(frames)}
    rows = np.concatenate([np.empty((0, 6)), *found.values()])
    return Detections(
        frame=np.repeat(list(found), list(map(len, found.values()))),
        box=rows[:, :4],
        score=rows[:, 4],
        class_id=rows[:, 5].astype(int),
        class_names=finder.class_names,
    )


def frame_detector(detector: Detector, classes: Classes = None) -> tuple[Callable[[Image], Floats], dict[int, str]]:
    """A function from an image to its (N, 6) boxes, with no cache, and the names of the classes."""
    if callable(detector):
        finder = _of_function(detector, classes)
    else:
        model = ModelDetector(detector)
        finder = _of_model(_about(model), classes, lambda images: model.network.detect(list(images.values())))
    return lambda image: finder.boxes({1: image})[0], finder.class_names


def class_numbers(classes: Classes, names: dict[int, str]) -> list[int] | None:
    """The classes given by name or number, also with commas between them. None stands for all."""
    words = _words(classes)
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


def _words(classes: Classes) -> list[str]:
    given = () if classes is None else [classes] if isinstance(classes, str | int | np.integer) else classes
    return [word.strip() for item in given for word in str(item).casefold().split(",") if word.strip()]


def _of_function(detector: Callable[[Image], Any], classes: Classes) -> Finder:
    names = dict(getattr(detector, "class_names", {}))
    wanted = class_numbers(classes, names)

    def boxes(image: Image) -> Floats:
        return _of_classes(with_class(as_detections(detector(image.copy()))), wanted)

    return Finder(lambda images: list(map(boxes, images.values())), names)


def _about(model: ModelDetector) -> dict[str, Any]:
    return {name: getattr(model.network, name) for name in ("class_names", "min_score", "batch_size")}


def _of_model(about: dict[str, Any], classes: Classes, find: Callable[[dict[int, Image]], list[Floats]]) -> Finder:
    names = {int(number): name for number, name in about["class_names"].items()}
    wanted = class_numbers(_words(classes) or [name for name in names.values() if name.casefold() in _PEOPLE], names)

    def chosen(rows: Floats) -> Floats:
        return _without_duplicates(_of_classes(rows[rows[:, 4] >= about["min_score"]], wanted))

    return Finder(lambda images: list(map(chosen, find(images))), names, about["batch_size"])


def _of_classes(rows: Floats, wanted: list[int] | None) -> Floats:
    return rows if wanted is None else rows[np.isin(rows[:, 5], wanted)]


def _without_duplicates(rows: Floats) -> Floats:
    """Non-maximum suppression within each class."""
    left, kept = rows[np.argsort(-rows[:, 4], kind="stable")], [rows[:0]]
    while len(left):
        best, rest = left[:1], left[1:]
        kept.append(best)
        left = rest[(paired_iou(best[:, :4], rest[:, :4]) <= _DUPLICATE_IOU) | (rest[:, 5] != best[0, 5])]
    return np.concatenate(kept)
