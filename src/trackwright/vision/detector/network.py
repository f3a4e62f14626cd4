"""What every detection network has in common: how a frame goes in, and how boxes come out."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from trackwright.core.arrays import Floats, Image

INPUT_PIXELS = 960 * 544
"""Frames are scaled to this area, small ones too: enlarging them finds more of the distant objects."""
MIN_SCORE = 0.1
_MIN_SOFTMAX_SCORE = 0.95
"""A model with a "no object" class is overconfident: below this, its boxes do tracks more harm than good."""
IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_LETTERBOX_GREY = 114


class Framing(NamedTuple):
    """How a frame is shown to a network."""

    size: tuple[int, int] | None = None
    """Width and height. None is the frame's own shape, at `INPUT_PIXELS`."""
    letterbox: bool = False
    """Keep the frame's shape within `size`, between grey bars."""
    mean: Sequence[float] = (0, 0, 0)
    std: Sequence[float] = (1, 1, 1)
    """Of red, green and blue, from 0 to 1."""

    def pixels(self, image: Image) -> Floats:
        """The network's (3, height, width) input for a BGR image."""
        whole, inner, corner = self._layout(image)
        how = cv2.INTER_AREA if inner[0] < image.shape[1] and not self.letterbox else cv2.INTER_LINEAR
        canvas = np.full((whole[1], whole[0], 3), _LETTERBOX_GREY, np.uint8)
        canvas[corner[1] :, corner[0] :][: inner[1], : inner[0]] = cv2.resize(image, inner.tolist(), interpolation=how)
        mean, std = (255 * np.array(values, np.float32)[:, None, None] for values in (self.mean, self.std))
        return (canvas.transpose(2, 0, 1)[::-1].astype(np.float32, order="C") - mean) / std

    def in_frame(self, boxes: Floats, image: Image) -> Floats:
        """Boxes given as shares of the input's width and height, in the image's own pixels."""
        whole, inner, corner = (np.tile(pair, 2) for pair in self._layout(image))
        return np.asarray((boxes * whole - corner) / inner * np.tile(image.shape[1::-1], 2))

    def _layout(self, image: Image) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The input's size, the picture's size within it, and the picture's corner."""
        frame = np.array(image.shape[1::-1])
        whole = np.array(self.size or np.rint(frame * math.sqrt(INPUT_PIXELS / frame.prod())), int)
        inner = np.rint(frame * (whole / frame).min()).astype(int).clip(1) if self.letterbox else whole
        return whole, inner, (whole - inner) // 2


class Network(NamedTuple):
    run: Callable[[Floats], Iterable[Floats]]
    """From a batch of inputs to each one's rows of x1, y1, x2, y2 (as shares of the input), score and class."""
    framing: Framing
    class_names: dict[int, str]
    softmax: bool = False
    """Whether it has a "no object" class."""
    batch_size: int = 1

    @property
    def min_score(self) -> float:
        """The score below which its boxes are not worth tracking."""
        return _MIN_SOFTMAX_SCORE if self.softmax else MIN_SCORE

    def detect(self, images: Sequence[Image]) -> list[Floats]:
        """Each image's (N, 6) rows of x1, y1, x2, y2, score and class, for every class."""
        if len(images) > self.batch_size or len({image.shape for image in images}) > 1:
            return [rows for image in images for rows in self.detect([image])]
        found = self.run(np.stack([self.framing.pixels(image) for image in images]))
        kept = [np.array(rows[rows[:, 4] >= MIN_SCORE], float) for rows in found]
        for rows, image in zip(kept, images, strict=True):
            rows[:, :4] = self.framing.in_frame(rows[:, :4], image)
        return kept


def best_class_rows(centred_boxes: Floats, scores: Floats) -> Floats:
    """Rows from (N, 4) boxes as centre, width and height, and (N, classes) scores."""
    centre, size = centred_boxes[:, :2], centred_boxes[:, 2:]
    return np.column_stack([centre - size / 2, centre + size / 2, scores.max(1), scores.argmax(1)])


def query_rows(logits: Floats, centred_boxes: Floats, softmax: bool) -> list[Floats]:
    """The rows of a batch of DETR-family outputs. Under `softmax`, the last class is "no object"."""
    from scipy import special

    scores = special.softmax(logits.astype(float), -1)[..., :-1] if softmax else special.expit(logits.astype(float))
    return list(map(best_class_rows, centred_boxes, scores))
