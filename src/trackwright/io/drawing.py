"""Boxes, identities and trails on one frame."""

import colorsys
import itertools

import cv2
import numpy as np

from trackwright.core.arrays import Floats, Image, Integers
from trackwright.core.tables import Tracks

Colour = tuple[int, int, int]

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_INK = (24, 20, 18)
_FRACTION_BITS = 4
"""OpenCV draws between pixels at this precision, which keeps slow boxes from juddering."""
_FAR = 30_000
"""Coordinates are clipped to this, which is outside any frame and inside OpenCV's integers."""
_FADE_STEPS = 8


def colour_of(identity: int) -> Colour:
    """A light colour, in BGR, that depends on the identity alone. Near numbers get hues that lie far apart."""
    hue = (0.53 + identity % 100_003 * 0.381966) % 1  # Steps of the golden angle.
    red, green, blue = colorsys.hsv_to_rgb(hue, (0.95, 0.75, 0.45, 0.85, 0.58)[identity % 5], 1.0)
    # Blues and reds are mixed with white until a dark label can be read on them.
    white = max(0.05, 1 - 0.52 / (1 - 0.3 * red - 0.59 * green - 0.11 * blue))
    red, green, blue = (round(255 * (white + (1 - white) * value)) for value in (red, green, blue))
    return blue, green, red


def draw_tracks(image: Image, tracks: Tracks, number: int, trail_frames: int = 0, name_classes: bool = False) -> Image:
    """A copy of `image` with the boxes of frame `number`, and a trail through the `trail_frames` before it.

    `tracks` is in order of frame (see `Tracks.by_frame`). Filled boxes are dashed.
    """
    image = image.copy()
    unit = max(1.0, float(np.sqrt(image.shape[0] * image.shape[1])) / 640)
    start, stop = np.searchsorted(tracks.frame, [number - trail_frames, number + 1])
    recent = tracks[start:stop]
    recent = recent[np.isfinite(recent.box).all(axis=1)]
    recent.box = recent.box.clip(-_FAR, _FAR)
    now = recent[recent.frame == number]
    now = now[np.argsort(now.box[:, 3], kind="stable")]  # Lower in the picture is usually nearer, so it is on top.
    identities = now.id.tolist()
    for identity in identities if trail_frames else ():
        own = recent.id == identity
        _draw_trail(image, recent.box[own], (number - recent.frame[own]) / trail_frames, colour_of(identity), unit)
    for identity, box, filled in zip(identities, now.box, now.filled, strict=True):
        _draw_box(image, box, filled, colour_of(identity), unit)
    for identity, box, class_id in zip(identities, now.box, now.class_id.tolist(), strict=True):
        kind = f" {tracks.class_names.get(class_id, f'class {class_id}')}" if name_classes else ""
        _draw_label(image, box, f"{identity}{kind}", colour_of(identity), unit)
    return image


def _draw_box(image: Image, box: Floats, dashed: bool, colour: Colour, unit: float) -> None:
    corners = box[[[0, 1], [2, 1], [2, 3], [0, 3], [0, 1]]]
    lines = [corners]
    if dashed:
        lines = []
        for a, b in itertools.pairwise(corners):
            dashes = int(np.clip(np.abs(b - a).sum() / (12 * unit), 2, 200))
            lines += list(np.linspace(a, b, 2 * dashes).reshape(dashes, 2, 2))
    _draw_lines(image, lines, colour, 1.5 * unit if dashed else 2 * unit)


def _draw_label(image: Image, box: Floats, text: str, colour: Colour, unit: float) -> None:
    """On the box's top left corner, moved into the picture if any of the box is there."""
    if box[2] < 0 or box[3] < 0 or box[0] > image.shape[1] or box[1] > image.shape[0]:
        return
    size, weight, margin = 0.42 * unit, round(unit), round(3 * unit)
    (width, height), _ = cv2.getTextSize(text, _FONT, size, weight)
    width, height = width + 2 * margin, height + 2 * margin
    left, top = max(0, min(round(box[0] - unit), image.shape[1] - width)), max(0, round(box[1]) - height)
    cv2.rectangle(image, (left, top), (left + width, top + height), colour, cv2.FILLED)
    cv2.putText(image, text, (left + margin, top + height - margin), _FONT, size, _INK, weight, cv2.LINE_AA)


def _draw_trail(image: Image, boxes: Floats, ages: Floats, colour: Colour, unit: float) -> None:
    """The path of the box's foot, thinner and fainter as `ages` goes from 0 to 1."""
    points = _smoothed(np.column_stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]]))
    low = np.maximum(points.min(axis=0) - 4 * unit, 0).astype(int)
    high = np.maximum(points.max(axis=0) + 4 * unit, 0).astype(int)
    patch = image[low[1] : high[1], low[0] : high[0]]
    if not patch.size:
        return
    cover = np.zeros(patch.shape[:2], np.uint8)
    steps: Integers = np.minimum(ages * _FADE_STEPS, _FADE_STEPS - 1).astype(np.int64)
    for step in np.unique(steps)[::-1].tolist():
        first, last = np.flatnonzero(steps == step)[[0, -1]]
        freshness = 1 - step / _FADE_STEPS
        _draw_lines(cover, [points[first : last + 2] - low], (round(240 * freshness),), unit * (1 + 2 * freshness))
    y, x = np.nonzero(cover)
    patch[y, x] = patch[y, x] + (np.array(colour) - patch[y, x]) * (cover[y, x, None] / 255)


def _smoothed(points: Floats) -> Floats:
    """Boxes jitter from frame to frame. The ends stay, so the trail meets its box."""
    for _ in range(min(len(points) // 3, 12)):
        points[1:-1] = (points[:-2] + 2 * points[1:-1] + points[2:]) / 4
    return points


def _draw_lines(image: Image, lines: list[Floats], colour: tuple[int, ...], width: float) -> None:
    fixed = [np.rint(line * 2**_FRACTION_BITS).astype(np.int32) for line in lines]
    cv2.polylines(image, fixed, False, colour, int(width), cv2.LINE_AA, _FRACTION_BITS)
