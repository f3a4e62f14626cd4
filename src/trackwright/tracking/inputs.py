"""What callers give a tracker, checked and turned into arrays."""

import logging
import math
from typing import Any

import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.boxes import MAX_OVERLAPS_A_FRAME, refuse_pile
from trackwright.core.errors import InputError
from trackwright.io.limits import MAX_BOXES_A_FRAME

log = logging.getLogger(__name__)
_FEWEST_IN_A_PILE = math.isqrt(2 * MAX_OVERLAPS_A_FRAME)
FLOAT = np.dtype(np.float64)
_USUAL_TYPES = (FLOAT, np.dtype(np.float32))


def as_detections(detections: Any) -> Floats:
    """A new (N, 5) or (N, 6) float64 array, from an array, supervision's Detections or ultralytics' Boxes."""
    return as_rows(detections, refusing_piles=False).copy()


def as_rows(detections: Any, refusing_piles: bool = True) -> Floats:
    """Like `as_detections`, for the built-in tracker. It may be the caller's own array."""
    if type(detections) is np.ndarray and detections.dtype in _USUAL_TYPES:
        rows: Floats = np.asarray(detections, FLOAT)
    else:
        rows = _as_numbers(_unwrap(detections), "detections")
    shape = rows.shape
    if len(shape) != 2 or not 5 <= shape[1] <= 6:
        if rows.size:
            raise InputError(f"detections must be (N, 5) or (N, 6), x1 y1 x2 y2 score [class], not {shape}")
        return np.empty((0, 6))
    if shape[0] > _FEWEST_IN_A_PILE:
        if len(rows) > MAX_BOXES_A_FRAME:
            raise InputError(f"{len(rows):,} boxes in one frame: the limit is {MAX_BOXES_A_FRAME:,}")
        if refusing_piles:
            refuse_pile(rows)
    return rows


def _as_numbers(values: Any, name: str) -> Floats:
    try:
        return np.array(values, FLOAT, order="C")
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
