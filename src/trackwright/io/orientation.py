"""Turning decoded frames the way that a player shows them."""

from typing import NamedTuple, Self

import av
import numpy as np

from trackwright.core.arrays import Image


class Orientation(NamedTuple):
    transposed: bool = False
    x_step: int = 1
    y_step: int = 1

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        """By the frame's display matrix."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        transposed = abs(b) > abs(a)
        x, y = (c, b) if transposed else (a, d)
        return cls(transposed, -1 if x < 0 else 1, -1 if y < 0 else 1)

    def upright(self, frame: av.VideoFrame) -> Image:
        image = frame.to_ndarray()
        if self.transposed:
            image = image.swapaxes(0, 1)
        return np.ascontiguousarray(image[:: self.y_step, :: self.x_step], np.uint8)
