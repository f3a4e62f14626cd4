"""The pixels of a recording, from a video or a folder of images."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.errors import InputError
from trackwright.core.observations import DEFAULT_FPS
from trackwright.io.files import files_in
from trackwright.io.limits import MAX_PIXELS, check_frame_size

log = logging.getLogger(__name__)

IMAGE_SUFFIXES = {".avif", ".bmp", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {
    *(".264", ".265", ".3gp", ".asf", ".avi", ".dav", ".dv", ".flv", ".gif", ".h264", ".h265", ".hevc", ".m2ts"),
    *(".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob"),
    *(".webm", ".wmv", ".y4m"),
}


class Frame(NamedTuple):
    number: int
    """From 1."""
    time: float
    """Seconds since the first frame."""
    image: Image | None
    """None where the file is damaged."""


class Footage(ABC):
    """Upright frames, in order by iterating or at random by `image`. Both give the same pixels."""

    path: Path
    files: list[Path]
    fps: float
    frame_size: tuple[int, int]
    """Width and height."""
    times: Floats
    """Of each frame, in seconds since the first."""

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[Frame]:
        lost = []
        for number, (time, image) in enumerate(zip(self.times.tolist(), self._in_order(), strict=True), 1):
            if image is None:
                lost.append(number)
            yield Frame(number, time, image)
        if lost:
            message = "%s: %d of %d frames could not be read, the first being frame %d. The others keep their numbers."
            log.warning(message, self.path, len(lost), len(self), lost[0])

    def image(self, number: int) -> Image | None:
        """Frame `number`, from 1, or None if it is damaged. Several threads may call this."""
        if not 1 <= number <= len(self):
            raise InputError(f"{self.path} has frames 1 to {len(self)}, and no frame {number}")
        return self._at(number)

    @abstractmethod
    def _at(self, number: int) -> Image | None: ...

    def _in_order(self) -> Iterator[Image | None]:
        return map(self._at, range(1, len(self) + 1))


class ImageFolder(Footage):
    """Images in the order of the numbers in their names. The first is frame 1, whatever its name."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self.files = files_in(self.path, IMAGE_SUFFIXES)
        self.fps = DEFAULT_FPS
        self.times = np.arange(len(self.files)) / self.fps
        first = next((image for image in self._in_order() if image is not None), None)
        if first is None:
            raise InputError(f"{self.path} holds no image that can be read")
        self.frame_size = first.shape[1], first.shape[0]
        _warn_of_breaks(self.files)

    def _at(self, number: int) -> Image | None:
        import cv2

        _check_header(self.files[number - 1])
        data = np.fromfile(self.files[number - 1], np.uint8)
        try:
            image = cv2.imdecode(data, cv2.IMREAD_COLOR)
        except cv2.error:
            return None
        return None if image is None else np.asarray(image, np.uint8)


def open_footage(path: str | PathLike[str]) -> Footage:
    """A video file or a folder of images."""
    if Path(path).is_dir():
        return ImageFolder(path)
    from trackwright.io.video import Video

    return Video(path)


def _check_header(file: Path) -> None:
    """OpenCV would allocate whatever the header claims, up to 3 GB, and has no way to read the header alone."""
    import PIL.Image

    size = 0, 0
    try:
        with suppress(OSError, ValueError), PIL.Image.open(file) as image:  # OpenCV judges a damaged file.
            size = image.size
    except PIL.Image.DecompressionBombError:
        raise InputError(f"{file} has more pixels than the limit of {MAX_PIXELS:,}.") from None
    check_frame_size(*size, file)


def _warn_of_breaks(files: list[Path]) -> None:
    """A copy, a thumbnail or a missing image in a numbered run moves every later frame."""
    numbers = [int(re.findall("[0-9]+", f"0 {file.stem}")[-1]) for file in files]
    breaks = [place for place, (a, b) in enumerate(pairwise(numbers), 1) if b != a + 1]
    if 0 < len(breaks) <= len(files) / 4:
        message = "%s does not follow %s in number. It is frame %d, since frames are counted by their order."
        log.warning(message, files[breaks[0]], files[breaks[0] - 1].name, breaks[0] + 1)
