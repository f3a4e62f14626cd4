"""A cheap appearance descriptor: colour histograms of stripes across a box's middle."""

from functools import cache

import cv2
import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.compiled import compiled

_STRIPES, _ROWS_A_STRIPE, _COLUMNS = 4, 10, 12
_HUES, _GREYS = 12, 8
_COLOURS = 2 * _HUES + _GREYS
DESCRIPTOR_LENGTH = _STRIPES * _COLOURS
_MIDDLE = 0.6
"""The share of a box's width that is looked at. Its sides are mostly background."""


def describe(image: Image, boxes: Floats) -> Floats:
    """One unit vector for each of the (N, 4 or more) boxes; zeros where a box is outside the image."""
    return _histograms(np.require(image, requirements=["C", "W"]), boxes, _palette())


@cache
def _palette() -> Floats:
    """Each 4-bit colour's share in every bin. Sharing keeps a colour near a bin's border from flickering."""
    levels = np.arange(16, dtype=np.float32) / 15
    colours = np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), -1).reshape(1, -1, 3)
    hue, saturation, value = cv2.cvtColor(colours, cv2.COLOR_BGR2HSV)[0].T[..., None]
    colourful = ((saturation * np.sqrt(value) - 0.06) / 0.2).clip(0, 1)
    turn = np.abs((hue / 360 * _HUES - np.arange(_HUES) + _HUES / 2) % _HUES - _HUES / 2)
    hues = (1 - turn).clip(0) * colourful
    bright = ((value - 0.25) / 0.45).clip(0, 1)
    greys = (1 - np.abs(value**0.8 * (_GREYS - 1) - np.arange(_GREYS))).clip(0) * (1 - colourful)
    return np.hstack([hues * bright, hues * (1 - bright), greys]).astype(np.float32)


@compiled
def _histograms(image: Image, boxes: Floats, palette: Floats) -> Floats:
    descriptors = np.zeros((len(boxes), DESCRIPTOR_LENGTH), np.float32)
    for index in range(len(boxes)):
        box, descriptor, count = boxes[index], descriptors[index], 0
        for row in range(_STRIPES * _ROWS_A_STRIPE):
            y = box[1] + (box[3] - box[1]) * (row + 0.5) / (_STRIPES * _ROWS_A_STRIPE)
            stripe = descriptor[row // _ROWS_A_STRIPE * _COLOURS :]
            for column in range(_COLUMNS):
                x = box[0] + (box[2] - box[0]) * (0.5 + _MIDDLE * ((column + 0.5) / _COLUMNS - 0.5))
                if 0 <= x < image.shape[1] and 0 <= y < image.shape[0]:
                    pixel = image[int(y), int(x)]
                    shares = palette[(pixel[0] + 8) // 17 * 256 + (pixel[1] + 8) // 17 * 16 + (pixel[2] + 8) // 17]
                    for colour in range(_COLOURS):
                        stripe[colour] += shares[colour]
                    count += 1
        for place in range(len(descriptor)):
            descriptor[place] = np.sqrt(descriptor[place] / max(count, 1))
    return descriptors
