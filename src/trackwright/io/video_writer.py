"""Writing MP4 files that browsers play."""

import logging
import math
from collections.abc import Iterable
from fractions import Fraction
from os import PathLike
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from trackwright.core.arrays import Floats, Image
from trackwright.core.errors import InputError
from trackwright.io.atomic import atomic_path, check_destination
from trackwright.io.sound import Sound

log = logging.getLogger(__name__)

_BT709 = 1


def check_video_path(path: str | PathLike[str]) -> None:
    if Path(path).suffix.lower() != ".mp4":
        raise InputError(f"{path}: videos are written as MP4, so give the name of a file that ends in .mp4")
    check_destination(path)


def write_video(
    images: Iterable[Image],
    path: str | PathLike[str],
    fps: float,
    times: Floats | None = None,
    sound: Sound | None = None,
) -> None:
    """Encode `images` as H.264, evenly at `fps` or at `times` in seconds, and `sound` as AAC.

    Browsers need even sides, so an odd one gains a row or column at the bottom or right. After Ctrl-C the frames
    so far are kept as a whole video, unless that would replace an earlier file.
    """
    check_video_path(path)
    rate = Fraction(fps).limit_denominator(1001) or Fraction(1, 1001)
    ticks_per_second = rate.numerator * math.ceil(10_000 / rate.numerator)
    interrupted, count, stamp, reformatter = False, 0, -1, VideoReformatter()
    with (
        atomic_path(path) as temporary,
        av.open(temporary, "w", format="mp4", options={"movflags": "+faststart"}) as container,
    ):
        stream = container.add_stream("h264", rate, options={"preset": "veryfast", "crf": "21"})
        codec = stream.cctx
        codec.pix_fmt, codec.time_base = "yuv420p", Fraction(1, ticks_per_second)
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        audio = sound and container.add_stream("aac", sound.rate, layout="mono")
        try:
            for image in images:
                if not count:
                    codec.height, codec.width = (side + side % 2 for side in image.shape[:2])
                frame = reformatter.reformat(
                    av.VideoFrame.from_ndarray(_fitted(image, codec.width, codec.height), format="bgr24"),
                    format="yuv420p",
                    dst_colorspace=Colorspace.ITU709,
                    dst_color_range=ColorRange.MPEG,
                )
                time = count / rate if times is None else times[count]
                stamp = max(round(time * ticks_per_second), stamp + 1)
                frame.pts, frame.time_base = stamp, codec.time_base
                container.mux(stream.encode(frame))
                count += 1
        except KeyboardInterrupt:
            if not count or Path(path).exists():
                raise
            interrupted = True
        if not count:
            raise InputError(f"{path}: there is no frame to write")
        container.mux(stream.encode())
        if sound and audio:
            container.mux([*audio.encode(_audio_frame(sound)), *audio.encode()])
    if interrupted:
        log.warning("Interrupted: %s holds the first %d frames.", path, count)
        raise KeyboardInterrupt


def _audio_frame(sound: Sound) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(sound.samples.astype(np.float32)[None], "fltp", "mono")
    frame.sample_rate, frame.time_base, frame.pts = sound.rate, Fraction(1, sound.rate), round(sound.start * sound.rate)
    return frame


def _fitted(image: Image, width: int, height: int) -> Image:
    """Cut or padded at the bottom and right, which keeps coordinates."""
    image = image[:height, :width]
    if image.shape[:2] != (height, width):
        image = np.pad(image, ((0, height - image.shape[0]), (0, width - image.shape[1]), (0, 0)), "edge")
    return np.ascontiguousarray(image)
