"""Boxes, identities and trails on one frame."""

import colorsys
import itertools
from collections.abc import Iterator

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
_FADE_STEPS, _SMOOTHING_PASSES = 8, 12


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
    colours = list(map(colour_of, now.id.tolist()))
    if trail_frames:
        for (points, steps), colour in zip(_trails(recent, now.id, number, trail_frames), colours, strict=True):
            _draw_trail(image, points, steps, colour, unit)
    for colour, box, filled in zip(colours, now.box, now.filled, strict=True):
        _draw_box(image, box, filled, colour, unit)
    for identity, colour, box, class_id in zip(now.id.tolist(), colours, now.box, now.class_id.tolist(), strict=True):
        kind = f" {tracks.class_names.get(class_id, f'class {class_id}')}" if name_classes else ""
        _draw_label(image, box, f"{identity}{kind}", colour, unit)
    return image


def _draw_box(image: Image, box: Floats, dashed: bool, colour: Colour, unit: float) -> None:
    corners = box[[[0, 1], [2, 1], [2, 3], [0, 3], [0, 1]]]
    lines = [corners]
    if dashed:
        lines = []
        for a, b in itertools.pairwise(corners):
            dashes = int(np.clip(np.abs(b - a).sum() / (12 * unit), 2, 200))
            lines += list(np.linspace(a, b, 2 * dashes).reshape(dashes, 2, 2))
    _draw_lines(image, list(map(_fixed, lines)), colour, 1.5 * unit if dashed else 2 * unit)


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


def _trails(recent: Tracks, identities: Integers, number: int, trail_frames: int) -> Iterator[tuple[Floats, Integers]]:
    """For each identity, the path of its box's foot, and how many steps each point of it has faded."""
    recent = recent[np.argsort(recent.id, kind="stable")]
    first, stop = np.searchsorted(recent.id, recent.id), np.searchsorted(recent.id, recent.id, "right")
    points, rows = np.column_stack([(recent.box[:, 0] + recent.box[:, 2]) / 2, recent.box[:, 3]]), np.arange(len(first))
    # Boxes jitter from frame to frame, so paths are smoothed. The ends stay, so a trail meets its box.
    passes = np.where((first < rows) & (rows < stop - 1), (stop - first) // 3, 0)[1:-1, None]
    for done in range(_SMOOTHING_PASSES):
        np.copyto(points[1:-1], (points[:-2] + 2 * points[1:-1] + points[2:]) / 4, where=passes > done)
    steps = np.minimum((number - recent.frame) / trail_frames * _FADE_STEPS, _FADE_STEPS - 1).astype(np.int64)
    for start in np.searchsorted(recent.id, identities):
        yield points[start : stop[start]], steps[start : stop[start]]


def _draw_trail(image: Image, points: Floats, steps: Integers, colour: Colour, unit: float) -> None:
    """Thinner and fainter with each step."""
    low = np.maximum(points.min(axis=0) - 4 * unit, 0).astype(int)
    high = np.maximum(points.max(axis=0) + 4 * unit, 0).astype(int)
    patch = image[low[1] : high[1], low[0] : high[0]]
    if not patch.size:
        return
    cover, line, start = np.zeros(patch.shape[:2], np.uint8), _fixed(points - low), 0
    for step, run in itertools.groupby(steps.tolist()):
        stop, freshness = start + len(list(run)), 1 - step / _FADE_STEPS
        _draw_lines(cover, [line[start : stop + 1]], (round(240 * freshness),), unit * (1 + 2 * freshness))
        start = stop
    y, x = np.divmod(np.flatnonzero(cover > 0), patch.shape[1])  # Many times as fast as `np.nonzero(cover)`.
    under = patch[y, x]
    patch[y, x] = under + (np.array(colour) - under) * (cover[y, x, None] / 255)


def _fixed(points: Floats) -> Integers:
    return np.asarray(np.rint(points * 2**_FRACTION_BITS), np.int32)


def _draw_lines(image: Image, lines: list[Integers], colour: tuple[int, ...], width: float) -> None:
    cv2.polylines(image, lines, False, colour, int(width), cv2.LINE_AA, _FRACTION_BITS)
