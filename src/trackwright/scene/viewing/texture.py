"""The ground as it would look from above, painted from the videos."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from trackwright.core.arrays import Image
from trackwright.scene.building.keyframes import shrink
from trackwright.scene.viewing.stage import Stage, View

_SIDE = 1024
_CELL = 8
"""Only one pixel in this many, each way, is projected. The rest are interpolated."""
_FRAMES = 9
_FRAME_SIDE = 1280


def ground_texture(stage: Stage) -> Image | None:
    """Blue, green, red and opacity over `stage.bounds`, with y upwards. Each spot comes from its sharpest views."""
    low, high = stage.bounds
    columns, rows = np.ceil((high - low) / (high - low).max() * _SIDE / _CELL).astype(int).clip(2).tolist()
    x, y = np.meshgrid((np.arange(columns) + 0.5) / columns, 1 - (np.arange(rows) + 0.5) / rows)
    spots = np.column_stack([low + np.column_stack([x.ravel(), y.ravel()]) * (high - low), np.zeros(x.size)])
    size = columns * _CELL, rows * _CELL
    paint, total = np.zeros((*size[::-1], 3)), np.zeros((*size[::-1], 1))
    for view in stage.views:
        if not (view.camera and view.source and view.source.footage):
            continue
        for number, image in _looks(view, with_moving=stage.cloud is None):
            pixels: Any = view.camera.to_image(spots, np.full(len(spots), number)).reshape(rows, columns, 2)
            pixels *= image.shape[1] / view.source.footage.frame_size[0]
            (ux, vx), (uy, vy) = (np.moveaxis(np.gradient(pixels, axis=axis), 2, 0) for axis in (1, 0))
            fine: Any = cv2.resize(np.dstack([pixels - 0.5, np.abs(ux * vy - uy * vx)]).astype(np.float32), size)
            place, sharpness = np.nan_to_num(fine[..., :2], nan=-1).clip(-1, 30_000), np.nan_to_num(fine[..., 2])
            inset = np.minimum(place, np.subtract(image.shape[1::-1], 1) - place).min(2)
            weight = (sharpness**2 * inset.clip(0, 30) ** 2)[..., None]
            paint += weight * cv2.remap(image, place, None, cv2.INTER_LINEAR)
            total += weight
    return np.dstack([paint / total.clip(1e-30), 255 * (total > 0)]).astype(np.uint8) if total.any() else None


def _looks(view: View, with_moving: bool) -> Iterator[tuple[int, Image]]:
    """For a fixed camera the median of some frames, in which nobody is left. For a moving one those frames."""
    assert view.source and view.source.footage
    footage, moves = view.source.footage, len(view.path) > 1
    if moves and not with_moving:
        return
    numbers = np.unique(np.linspace(1, len(footage), _FRAMES).astype(int)).tolist()
    images = {number: footage.image(number) for number in numbers}
    whole = {n: image for n, image in images.items() if image is not None and image.shape[1::-1] == footage.frame_size}
    small = {number: shrink(image, _FRAME_SIDE) for number, image in whole.items()}
    if moves:
        yield from small.items()
    elif small:
        yield 1, np.partition(list(small.values()), len(small) // 2, axis=0)[len(small) // 2]
