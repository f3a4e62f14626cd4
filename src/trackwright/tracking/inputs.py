"""What callers give a tracker, checked and turned into arrays."""

import logging
from typing import Any

import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.errors import InputError

log = logging.getLogger(__name__)
MOST_BOXES_A_FRAME = 20_000


def as_detections(detections: Any) -> Floats:
    """A new (N, 5) or (N, 6) float64 array, from an array, supervision's Detections or ultralytics' Boxes."""
    if not isinstance(detections, np.ndarray):
        detections = _unwrap(detections)
    rows = _as_numbers(detections, "detections")
    if rows.ndim != 2 or not 5 <= rows.shape[1] <= 6:
        if rows.size:
            raise InputError(f"detections must be (N, 5) or (N, 6), x1 y1 x2 y2 score [class], not {rows.shape}")
        return np.empty((0, 6))
    if len(rows) > MOST_BOXES_A_FRAME:
        raise InputError(f"{len(rows):,} boxes in one frame: the limit is {MOST_BOXES_A_FRAME:,}")
    return rows


def _as_numbers(values: Any, name: str) -> Floats:
    try:
        return np.array(values, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be rows of numbers: {error}") from error


def with_class(detections: Floats) -> Floats:
    return detections if detections.shape[1] == 6 else np.column_stack([detections, np.zeros(len(detections))])


def warn_of_dropped(count: int) -> None:
    if count:
        log.warning("Left out %d of the boxes, for a value that is no number, no size, or swapped corners.", count)


def _unwrap(detections: Any) -> Any:
    if detections is None:
        return ()
    detections = _on_cpu(detections)
    if not hasattr(detections, "xyxy"):
        return detections
    boxes = np.asarray(detections.xyxy)
    names = ("conf", "cls") if hasattr(detections, "conf") else ("confidence", "class_id")
    scores, classes = (getattr(detections, name) for name in names)
    ones = np.ones(len(boxes))
    return np.column_stack([boxes, ones if scores is None else scores, 0 * ones if classes is None else classes])


def _on_cpu(values: Any) -> Any:
    return values.cpu().numpy() if hasattr(values, "cpu") else values


def as_embeddings(embeddings: Any, n_detections: int) -> Floats:
    """Unit float32 rows. A row that is not finite becomes zeros, which the tracker takes for no appearance."""
    rows = _as_numbers(_on_cpu(embeddings), "embeddings")
    if rows.ndim != 2 or len(rows) != n_detections or not rows.size:
        raise InputError(f"embeddings must have a row for each of the {n_detections} detections, not {rows.shape}")
    rows[~np.isfinite(rows).all(1)] = 0
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, np.finfo(float).tiny), np.float32)


def as_image(frame: Any) -> Image:
    image = np.asarray(frame)
    if image.ndim == 2:
        image = np.dstack([image] * 3)
    if image.ndim != 3 or image.shape[2] not in (3, 4) or image.dtype != np.uint8 or not image.size:
        raise InputError(f"frame must be an image of bytes, (height, width, 3), not {image.dtype} {image.shape}")
    return image[..., :3]
