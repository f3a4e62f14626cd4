"""Frames as the agents see them: small, and measured against the footage so far."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from trackwright.core.arrays import Floats, Image, Integers
from trackwright.core.errors import InputError
from trackwright.core.observations import Observation
from trackwright.methods.common import score_levels, sizes, usable
from trackwright.tracking.inputs import as_embeddings, as_image
from trackwright.vision.appearance import describe
from trackwright.vision.flow import Tiling, as_grey, cut

_LONGEST_SIDE = 960


@dataclass(kw_only=True, eq=False)
class View:
    number: int
    """Negated in the backward pass, so that it always rises."""
    detections: Floats
    """The usable ones, (N, 6)."""
    places: Integers
    """Their rows in the caller's array."""
    boxes: Floats
    traits: Floats
    """The Active policy's features: x, y, width, height and score, each over the largest yet."""
    looks: Floats | None = None
    strangers: float = 0.0
    """The usual cosine between the looks of two different objects."""
    grey: Image | None = None
    zoom: float = 1.0
    """The size of `grey` over the image's."""
    groups: dict[int, list[tuple["View", int]]] = field(default_factory=dict, repr=False)
    """By detection, the later members of its observation group: each a view, and a detection there."""

    def cut(self, box: Floats, tiling: Tiling) -> Image:
        assert self.grey is not None
        return cut(self.grey, box * self.zoom, tiling)


def views_of(frames: Iterable[Observation], frame_size: tuple[int, int] | None) -> Iterator[View]:
    """No view depends on a later frame."""
    lowest, highest = np.inf, -np.inf
    largest = np.array([*(frame_size or (1, 1)), 0, 0], float)
    cosines, pairs, look_length = 0.5, 1, 0
    for frame, kept in usable(frames):
        rows = frame.detections[kept]
        boxes, scores = np.ascontiguousarray(rows[:, :4]), rows[:, 4]
        lowest, highest = scores.min(initial=lowest), scores.max(initial=highest)
        measures = np.hstack([boxes[:, :2], sizes(boxes)])
        largest = np.maximum(largest, np.abs(measures).max(0, initial=0))
        traits = np.column_stack([measures / largest, score_levels(scores, lowest, highest)])
        view = View(number=frame.number, detections=rows, places=kept, boxes=boxes, traits=traits)
        if frame.image is not None:
            image = as_image(frame.image)
            view.grey, view.zoom = _shrunk(as_grey(image))
            view.looks = describe(image, boxes) if frame.embeddings is None and len(kept) else None
        if frame.embeddings is not None and len(kept):
            view.looks = as_embeddings(frame.embeddings, len(frame.detections))[kept]
        if view.looks is not None:
            if look_length not in (0, view.looks.shape[1]):
                raise InputError(f"frame {frame.number}: embeddings must be given for every frame, and of one length")
            look_length = view.looks.shape[1]
            cosines += float(np.square(view.looks.sum(0)).sum() - np.square(view.looks).sum())
            pairs += len(kept) * (len(kept) - 1)
        view.strangers = cosines / pairs
        yield view


def _shrunk(grey: Image) -> tuple[Image, float]:
    """Halved until it is small: OpenCV is quickest at that."""
    zoom = 1.0
    while max(grey.shape) > _LONGEST_SIDE and min(grey.shape) > 1:
        grey, zoom = np.asarray(cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)), zoom / 2
    return grey, zoom
