"""SIFT features of a picture's background, and their matches in other pictures."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from trackwright.core.arrays import Floats, Image, Integers

_FEATURES = 2000
_CELLS = 8
"""Features are shared among this many rows and columns, or signs and foliage would leave none for the ground."""
_GLANCE = 300
_RATIO = 0.8


class Features(NamedTuple):
    """The coarsest come first."""

    pixels: Floats
    """(N, 2). As in COLMAP, the first pixel's centre is (0.5, 0.5)."""
    descriptors: NDArray[np.uint8]
    """(N, 128): RootSIFT of length 512."""


def find_features(image: Image, mask: Image | None = None) -> Features:
    sift = cv2.SIFT.create(0, 3, 0.012, 10, 1.6, True)
    points, descriptors = sift.detectAndCompute(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), mask)
    if not points:
        return Features(np.empty((0, 2)), np.empty((0, 128), np.uint8))
    x, y, size, strength = np.array([(*point.pt, point.size, point.response) for point in points]).T
    cell = x * _CELLS // image.shape[1] * _CELLS + y * _CELLS // image.shape[0]
    order = np.lexsort((-strength, cell))
    rank = np.arange(len(order)) - np.searchsorted(cell[order], cell[order])
    kept = order[np.argsort(rank, kind="stable")[:_FEATURES]]
    kept = kept[np.argsort(-size[kept], kind="stable")]
    roots = np.sqrt(descriptors[kept] / descriptors[kept].sum(1, keepdims=True).clip(1))
    return Features(np.column_stack([x, y])[kept] + 0.5, (512 * roots).round().clip(0, 255).astype(np.uint8))


def match(ours: NDArray[np.uint8], theirs: NDArray[np.uint8]) -> Integers:
    """(M, 2) rows of two sets of descriptors that are each other's nearest, and clearly nearer than the next."""
    if min(len(ours), len(theirs)) < 2:
        return np.empty((0, 2), np.int64)
    likeness = ours.astype(np.float32) @ theirs.astype(np.float32).T
    rows, nearest = np.arange(len(ours)), likeness.argmax(1)
    best = likeness[rows, nearest]
    mutual = best >= likeness.max(0)[nearest]
    likeness[rows, nearest] = 0
    kept = np.flatnonzero(mutual & (512**2 - best < _RATIO**2 * (512**2 - likeness.max(1))))
    kept = kept[np.unique(nearest[kept], return_index=True)[1]]
    return np.column_stack([kept, nearest[kept]])


def most_alike(ours: NDArray[np.uint8], others: list[NDArray[np.uint8]], count: int) -> list[int]:
    """The places of the `count` among `others` that share the most coarse features with ours."""
    if len(others) <= count:
        return list(range(len(others)))
    shared = np.array([len(match(ours[:_GLANCE], theirs[:_GLANCE])) for theirs in others])
    return list(np.argsort(-shared, kind="stable")[:count].tolist())
