"""One connection to a network stream or a camera: its pictures in order, until it ends or breaks."""

import errno
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from trackwright.core.arrays import Image
from trackwright.io.address import Address
from trackwright.io.limits import MAX_PIXELS
from trackwright.io.orientation import Orientation

_TIMEOUT_SECONDS = 10.0
_MOST_BACKLOG_SECONDS = 1.0
_SEGMENTED = ("hls", "dash", "rtsp")
"""Formats whose size, if they have one, is that of a playlist."""


class Picture(NamedTuple):
    stamp: float | None
    """In seconds from any origin, by the sender's clock."""
    image: Callable[[], Image]
    """Colours are converted only for the pictures that are not dropped."""


class Connection(Protocol):
    """Opening or reading raises `ConnectionError`, with a reason that is free of the address."""

    stated_fps: float | None
    is_file: bool
    """Whether it is a recording, which waits for its reader and has an end."""
    opening: bytes
    """The first packet, by which a replay is known."""

    def pictures(self) -> Iterator[Picture]: ...

    def close(self) -> None: ...


def connect(address: Address) -> Connection:
    if address.is_ambiguous:  # FFmpeg would look up a part of the password as the host's name.
        raise ConnectionError(
            "its host is unclear. In a password, write / ? # @ as %2F %3F %23 %40, and after the host, @ as %40"
        )
    return _Camera(address) if address.is_camera else _Network(address)


class _Network:
    def __init__(self, address: Address) -> None:
        self._address, self.opening, self._reformatter = address, b"", VideoReformatter()
        self._orientation: Orientation | None = None
        self._container = container = self._open()
        if not (container.streams.video and container.streams.video[0].cctx):
            container.close()
            raise ConnectionError("it has no video that can be decoded")
        kind, video = container.format, container.streams.video[0]
        rate = video.cctx.framerate or video.guessed_rate
        self._stamped = not (kind.flags & av.format.Flags.no_timestamps.value or kind.name.endswith("_pipe"))
        length = container.duration if kind.name in _SEGMENTED else container.size
        self.is_file = bool(length and length > 0) and kind.name != "mpjpeg"
        self.stated_fps = float(rate) if rate and rate <= 1000 and (self._stamped or self.is_file) else None

    def _open(self, protocol: str = "") -> Any:
        options = {
            "rtsp_flags": "prefer_tcp",  # UDP loses parts of pictures.
            "fpsprobesize": "0",  # Whatever is probed arrives late.
            "analyzeduration": "2000000",
            "reconnect": "1",  # A file goes on where its download broke off.
            "reconnect_delay_max": "3",
            "read_ahead_limit": "-1",
            "tls_verify": "1",
            "max_pixels": str(MAX_PIXELS),
        }
        trusted = ssl.get_default_verify_paths()  # FFmpeg would look where they were on the machine that built it.
        if (authorities := Path(trusted.cafile or f"{trusted.capath}/ca-certificates.crt")).exists():
            options["ca_file"] = str(authorities)
        try:
            return av.open(f"{protocol}{self._address.secret}", options=options, timeout=_TIMEOUT_SECONDS)
        except av.FFmpegError as error:
            reason = _reason(error)
            if error.errno == errno.EIO and str(self._address).startswith(("https", "rtsps", "rtmps")):
                reason += ". If its certificate is not a public one, name that file in SSL_CERT_FILE"
        raise ConnectionError(reason)  # Out here, it does not drag along FFmpeg's error, which quotes the URL.

    def pictures(self) -> Iterator[Picture]:
        try:
            yield from self._decoded()
        except ConnectionError:
            if self.opening or not self.is_file:
                raise
        if self.is_file and not self.opening:
            # An MP4 may have its index at the end, and not every server can go back from there.
            self.close()
            self._container = self._open("cache:")
            yield from self._decoded()

    def _decoded(self) -> Iterator[Picture]:
        """If decoding alone cannot keep up with a live stream, it goes on from a later keyframe."""
        self._video = self._container.streams.video[0]
        self._video.cctx.options = {"max_pixels": str(MAX_PIXELS)}
        backlog, skipping, interval, done = 0.0, False, 1 / (self.stated_fps or 25), time.monotonic()
        try:
            for packet in self._container.demux(self._video):
                arrived, self.opening = time.monotonic(), self.opening or bytes(packet)
                backlog = max(0.0, backlog - max(interval, arrived - done))
                skipping = (skipping and not packet.is_keyframe) or backlog > _MOST_BACKLOG_SECONDS
                frames = [] if skipping else self._decode(packet)
                backlog += 0 if self.is_file else time.monotonic() - arrived
                yield from map(self._picture, frames)
                done = time.monotonic()
            return
        except av.FFmpegError as error:
            reason = _reason(error)
        yield from map(self._picture, self._decode(None))
        raise ConnectionError(reason)

    def _decode(self, packet: Any) -> list[av.VideoFrame]:
        """None gives the frames that the decoder still holds."""
        try:
            return list(self._video.decode(packet))
        except (av.FFmpegError, ValueError):
            return []

    def _picture(self, frame: av.VideoFrame) -> Picture:
        stamp = float(frame.pts * self._video.time_base) if self._stamped and frame.pts is not None else None
        return Picture(stamp, partial(self._upright, frame))

    def _upright(self, frame: av.VideoFrame) -> Image:
        self._orientation = self._orientation or Orientation.of(frame)
        return self._orientation.upright(self._reformatter.reformat(frame, format="bgr24"))

    def close(self) -> None:
        with suppress(av.FFmpegError):
            self._container.close()


def _reason(error: av.FFmpegError) -> str:
    return f"no answer for {_TIMEOUT_SECONDS:g} s" if isinstance(error, av.ExitError) else str(error.strerror)


class _Camera:
    """Through OpenCV, which numbers the cameras on every system."""

    is_file, opening = False, b""

    def __init__(self, address: Address) -> None:
        import cv2

        self._capture = cv2.VideoCapture(address.secret)
        if not self._capture.isOpened():
            raise ConnectionError("it is absent, in use, or not permitted")
        self.stated_fps: float | None = max(self._capture.get(cv2.CAP_PROP_FPS), 0) or None

    def pictures(self) -> Iterator[Picture]:
        while (read := self._capture.read())[0]:
            yield Picture(None, partial(np.asarray, read[1], np.uint8))

    def close(self) -> None:
        self._capture.release()
