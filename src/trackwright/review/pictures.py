"""Frames as JPEG, for the page.

Seeking in a video means decoding from its last keyframe, which can take seconds. So a thread turns every frame
into a preview, in a temporary file. The longer the video, the smaller the previews, and the page then asks for
the sharp frame afterwards.
"""

import logging
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from tempfile import TemporaryFile

import cv2
import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.cache import cache_folder
from trackwright.io.footage import Footage, ImageFolder

log = logging.getLogger(__name__)

_PREVIEW_BYTES = 2_000_000_000
_BYTES_PER_PIXEL = 0.15
_THUMBNAIL_SIDE = 96


class Pictures:
    def __init__(self, footage: Footage) -> None:
        self.footage = footage
        self._ends = [0]
        """Preview n is at `_ends[n - 1]:_ends[n]` in the file."""
        self._scale = 1.0
        self._lock, self._closing = threading.Lock(), threading.Event()
        self.decoder = ThreadPoolExecutor(1)
        """For all work that seeks. The C allocator would keep a store of freed frames for every thread that did."""
        self._decoded = lru_cache(32)(lambda number: _jpeg(self.decoder.submit(footage.image, number).result()))
        self._builder = threading.Thread(target=self._build, daemon=True)
        if not isinstance(footage, ImageFolder):
            self._builder.start()

    @property
    def prepared(self) -> int:
        """Up to this frame, jumps are quick."""
        return len(self._ends) - 1 if self._builder.is_alive() else len(self.footage)

    def frame(self, number: int, sharp: bool = True) -> bytes:
        """Empty where the footage is damaged or has ended."""
        if not 1 <= number <= len(self.footage):
            return b""
        if number >= len(self._ends) or (sharp and self._scale < 1):
            return self._decoded(number)
        with self._lock:
            self._file.seek(self._ends[number - 1])
            return self._file.read(self._ends[number] - self._ends[number - 1])

    def thumbnail(self, number: int, box: Floats) -> bytes:
        """A square around the box. Empty until the frame is prepared, since seeking would hold up the main picture."""
        if number > self.prepared or not (data := self.frame(number, sharp=False)):
            return b""
        side = max(*(box[2:] - box[:2]), 8) * 1.1
        shrink = cv2.IMREAD_REDUCED_COLOR_2 if side * self._scale > 2 * _THUMBNAIL_SIDE else cv2.IMREAD_COLOR
        image = np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), shrink))
        zoom, room = _THUMBNAIL_SIDE / side, np.subtract(self.footage.frame_size, side)
        corner = ((box[:2] + box[2:] - side) / 2).clip(0, np.maximum(room, 0))
        warp = np.column_stack([np.eye(2) * zoom * self.footage.frame_size[0] / image.shape[1], -corner * zoom])
        return _jpeg(np.asarray(cv2.warpAffine(image, warp, (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))))

    def close(self) -> None:
        self._closing.set()
        if self._builder.is_alive():
            self._builder.join()
        self.decoder.shutdown(cancel_futures=True)

    def _build(self) -> None:
        (width, height), folder = self.footage.frame_size, cache_folder()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            room = min(_PREVIEW_BYTES, shutil.disk_usage(folder).free // 4)
            self._scale = min(1.0, (room / (len(self.footage) * width * height * _BYTES_PER_PIXEL)) ** 0.5)
            size = max(round(width * self._scale), 1), max(round(height * self._scale), 1)
            self._file = TemporaryFile(dir=folder)  # noqa: SIM115  It lasts as long as this object.
            for _, _, image in self.footage:
                if self._closing.is_set() or self._ends[-1] > 1.5 * room:
                    break
                self.decoder.submit(int).result()  # Waits its turn behind the frames that a person has asked for.
                data = _jpeg(image if image is None or self._scale == 1 else np.asarray(cv2.resize(image, size)))
                with self._lock:
                    self._file.seek(self._ends[-1])
                    self._ends.append(self._ends[-1] + self._file.write(data))
        except OSError as error:
            log.warning("Jumps in the video will be slow, since previews cannot be kept in %s: %s", folder, error)


def _jpeg(image: Image | None) -> bytes:
    return b"" if image is None else cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
