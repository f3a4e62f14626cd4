"""How the whole image moved from one frame to the next."""

import cv2
import numpy as np

from trackwright.core.arrays import Floats, Image

_THUMBNAIL_SIDE = 320
_GRID = np.stack(np.meshgrid((np.arange(11) + 0.7) / 11.4, (np.arange(7) + 0.7) / 7.4), -1).reshape(-1, 2)
_LEAST_POINTS = 10
_STILL_PIXELS = 0.08
"""In the thumbnail. Less is noise, which would add up while a track is lost."""


class CameraMotion:
    """Follows a grid of background points through small grey copies of the frames."""

    def __init__(self) -> None:
        self.thumbnail: Image = np.empty((0, 0), np.uint8)
        self.size: tuple[int, ...] = (0, 0)

    def warp(self, image: Image, boxes: Floats) -> Floats | None:
        """The (2, 3) similarity from the last image to this one, whose objects are at `boxes`.

        None for a still camera, and where there is no telling: a first or featureless frame, or a change of size.
        """
        height, width = image.shape[:2]
        scale = min(_THUMBNAIL_SIDE / max(width, height), 1.0)
        size = np.array([max(round(width * scale), 1), max(round(height * scale), 1)])
        # Shrinking by area alone would read every pixel, which takes longer than all the rest.
        grey = cv2.cvtColor(cv2.resize(image, (2 * size).tolist(), interpolation=cv2.INTER_LINEAR), cv2.COLOR_BGR2GRAY)
        previous, self.thumbnail = (
            self.thumbnail,
            np.asarray(cv2.resize(grey, size.tolist(), interpolation=cv2.INTER_AREA)),
        )
        previous_size, self.size = self.size, (width, height)
        if previous_size != self.size:
            return None
        spots = _GRID[:, None] * (width, height)
        on_object = ((spots > boxes[:, :2]) & (spots < boxes[:, 2:4])).all(2).any(1)
        after = (_GRID[~on_object] * size).astype(np.float32)
        if len(after) < _LEAST_POINTS:
            return None
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
        before, found, _ = cv2.calcOpticalFlowPyrLK(
            self.thumbnail, previous, after, after.copy(), winSize=(16, 16), maxLevel=3, criteria=stop
        )
        before, after = before[found.ravel() > 0], after[found.ravel() > 0]
        if len(after) < _LEAST_POINTS or np.median(np.abs(after - before).sum(1)) < _STILL_PIXELS:
            return None
        warp, agreeing = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=1.0, maxIters=100)
        if warp is None or agreeing.sum() < max(_LEAST_POINTS, len(after) / 3):
            return None
        return np.asarray(warp * (1, 1, 1 / scale))
