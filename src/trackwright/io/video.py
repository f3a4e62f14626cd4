"""Frame-exact reading of video files.

A frame's number is the rank of its timestamp among those of all the file's packets. It therefore does not depend
on where decoding began, nor on whether earlier frames could be decoded.
"""

import logging
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import av
import av.logging
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from trackwright.core.arrays import Image, Integers
from trackwright.core.errors import InputError
from trackwright.core.observations import DEFAULT_FPS
from trackwright.io.footage import Footage
from trackwright.io.limits import MAX_PIXELS, check_frame_size
from trackwright.io.orientation import Orientation

log = logging.getLogger(__name__)

_RECENT_PIXELS = 32_000_000
"""How much is kept of the frames decoded on the way to another, so that stepping back is quick."""
_FRAMES_PROBED = 250
_DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS)}
_ffmpeg_log = threading.Lock()


class _Packet(NamedTuple):
    pts: int | None
    dts: int | None
    is_keyframe: bool
    is_discard: bool


class Video(Footage):
    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self.files = [self.path]
        self._index()
        first = next(self._decode(), None)
        if first is None:
            raise InputError(f"{self.path} holds no frame that can be decoded within {MAX_PIXELS:,} pixels")
        self._stored_size = first[1].width, first[1].height
        self._orientation = Orientation.of(first[1])
        self.frame_size = self._stored_size[::-1] if self._orientation.transposed else self._stored_size
        self._lock = threading.Lock()
        self._recent: OrderedDict[int, av.VideoFrame] = OrderedDict()
        self._room = max(2, _RECENT_PIXELS // (self.frame_size[0] * self.frame_size[1]))
        self._cursor: Iterator[tuple[int, av.VideoFrame]] = iter(())
        self._position = len(self)

    def _open(self) -> InputContainer:
        try:
            container = av.open(self.path, options=_DECODER_OPTIONS)
        except av.FFmpegError as error:
            raise InputError(f"{self.path} cannot be read as a video: {error.strerror}") from error
        if not container.streams.video:
            container.close()
            raise InputError(f"{self.path} holds no video")
        return container

    def _index(self) -> None:
        """List the frames and keyframes, without decoding."""
        with self._open() as container:
            stream = container.streams.video[0]
            with _complaints(container.format.name) as complaints:
                packets = [_Packet(p.pts, p.dts, p.is_keyframe, p.is_discard) for p in _packets(container) if p.size]
            stated_fps, tick = float(stream.guessed_rate or DEFAULT_FPS), float(stream.time_base or 0)
            if stream.cctx is None:
                raise InputError(f"{self.path} is in a codec that cannot be decoded")
            check_frame_size(stream.cctx.width, stream.cctx.height, self.path)
            reorders = bool(stream.cctx.has_b_frames)
            # An AVI file's count includes the frames that it skips, which only its timestamps show.
            count = (packets[-1].dts or 0) + 2 if packets and container.format.name == "avi" else len(packets)
            cut_short = count < stream.frames
        shown = [packet for packet in packets if not packet.is_discard]
        stamps = np.array([packet.pts for packet in shown if packet.pts is not None], np.int64)
        decoded_at = [packet.dts for packet in shown if packet.dts is not None]
        ticks = np.unique(stamps)
        timed = len(ticks) == len(shown) > 0 and decoded_at == sorted(decoded_at)
        if cut_short or complaints:
            log.warning("%s is cut short or damaged. What remains of it is used.", self.path)
            ticks = _with_gaps_filled(ticks)

        self.times = (ticks - ticks[0]) * tick if timed else np.arange(len(shown)) / stated_fps
        mean_fps = (len(self) - 1) / float(self.times[-1]) if len(self) > 1 else stated_fps
        self.fps = stated_fps if abs(mean_fps / stated_fps - 1) < 0.02 else mean_fps
        even = np.arange(len(self)) / self.fps
        if np.allclose(self.times, even, rtol=0, atol=min(0.001, 0.25 / self.fps)):  # Rounded to milliseconds.
            self.times = even
        # Where the timestamps do not give the order of showing, as in raw streams, frames are counted from the start.
        self._numbers: dict[int | None, int] = {}
        if timed and not (reorders and (np.diff(stamps) > 0).all() and self._decodes_out_of_order()):
            self._numbers = {stamp: number for number, stamp in enumerate(ticks.tolist(), 1)}
        self._keyframes = {
            self._numbers[packet.pts]: packet for packet in shown if packet.is_keyframe and self._numbers
        }
        self._seek_points = np.array(sorted(self._keyframes), int)

    def _decodes_out_of_order(self) -> bool:
        stamps = [frame.pts or 0 for _, frame in islice(self._decode(), _FRAMES_PROBED)]
        return stamps != sorted(stamps)

    def _decode(self, keyframe: int = 1, needed_from: int = 1) -> Iterator[tuple[int, av.VideoFrame]]:
        """Numbered frames in rising order, from `keyframe` to the end.

        Those that cannot be decoded are left out, and before `needed_from` so are some that no other rests on.
        """
        last = keyframe - 1
        with self._open() as container:
            codec = container.streams.video[0].cctx
            codec.options = dict(_DECODER_OPTIONS)
            # In HEVC, a frame of a higher temporal layer may rest on one that is marked as no reference.
            hurries = needed_from > keyframe and codec.name == "h264"
            for packet in self._packets_from(container, keyframe):
                if hurries:
                    early = self._numbers.get(packet.pts, needed_from) < needed_from
                    codec.skip_frame = "NONREF" if early else "DEFAULT"
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    last += not self._numbers  # Where frames are counted, the lost one counts too.
                    continue
                for frame in frames:
                    number = self._numbers.get(frame.pts, 0) if self._numbers else last + 1
                    if last < number <= len(self):
                        last = number
                        yield number, frame

    def _packets_from(self, container: InputContainer, keyframe: int) -> Iterator[Any]:
        if keyframe > 1:
            wanted = self._keyframes[keyframe]
            with suppress(av.FFmpegError):
                # Some containers seek by the time of decoding, which is the earlier one.
                container.seek(min(t for t in wanted[:2] if t is not None), stream=container.streams.video[0])
            packets = _packets(container)
            for packet in packets:
                if packet.pts == wanted.pts:
                    yield packet
                    yield from packets
        else:
            yield from _packets(container)

    def _in_order(self) -> Iterator[Image | None]:
        last, flawed, reformatter = 0, [], VideoReformatter()
        for number, frame in self._decode():
            yield from [None] * (number - last - 1)
            yield self._upright(frame, reformatter)
            last = number
            if frame.is_corrupt:
                flawed.append(number)
        yield from [None] * (len(self) - last)
        if flawed:
            log.warning("%s: the picture is damaged in %d frames, from frame %d.", self.path, len(flawed), flawed[0])

    def _at(self, number: int) -> Image | None:
        with self._lock:
            earlier = self._seek_points[: self._seek_points.searchsorted(number, "right")][::-1]
            # A seek may overshoot, so the keyframe before is tried next, and then the start.
            for keyframe in dict.fromkeys([*earlier[:2].tolist(), 1]):
                if number in self._recent:
                    break
                if not keyframe - 1 <= self._position < number:
                    self._cursor = self._decode(keyframe, number - self._room)
                self._advance(number)
            frame = self._recent.get(number)
            return None if frame is None else self._upright(frame, VideoReformatter())

    def _advance(self, number: int) -> None:
        for reached, frame in self._cursor:
            self._position, self._recent[reached] = reached, frame
            self._recent.move_to_end(reached)
            if len(self._recent) > self._room:
                self._recent.popitem(last=False)
            if reached >= number:
                return
        self._position = len(self)

    def _upright(self, frame: av.VideoFrame, reformatter: VideoReformatter) -> Image:
        return self._orientation.upright(reformatter.reformat(frame, *self._stored_size, format="bgr24"))


def _packets(container: InputContainer) -> Iterator[Any]:
    """The video's packets, as far as they can be read, and then the empty one that flushes the decoder."""
    stream = container.streams.video[0]
    try:
        yield from container.demux(stream)
    except av.FFmpegError:
        flush: Any = av.Packet()
        flush.stream = stream
        yield flush


@contextmanager
def _complaints(name: str) -> Iterator[list[str]]:
    """The errors that the demuxer `name` logs, which is the only sign that it skipped part of a file."""
    found: list[str] = []
    with _ffmpeg_log, av.logging.Capture() as lines:
        level, skipping = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(av.logging.ERROR)
        av.logging.set_skip_repeated(False)
        try:
            yield found
        finally:
            av.logging.set_level(level)
            av.logging.set_skip_repeated(skipping)
        found += [message for _, source, message in lines if source == name]


def _with_gaps_filled(ticks: Integers) -> Integers:
    """Give the frames that a damaged file lost their places again, if its rate is steady."""
    steps = np.diff(ticks)
    if not len(steps):
        return ticks
    usual = np.abs(steps / np.median(steps) - 1) < 0.1
    if usual.mean() < 0.8 or steps.sum() > 100 * steps[usual].sum():
        return ticks
    places = np.append(0, np.maximum(np.rint(steps / steps[usual].mean()), 1).cumsum())
    return np.rint(np.interp(np.arange(places[-1] + 1), places, ticks)).astype(np.int64)
