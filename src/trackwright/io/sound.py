"""A video's sound, on the clock of its picture."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from trackwright.core.arrays import Floats
from trackwright.core.errors import InputError

_BLOCK_SECONDS = 10
_MAX_JITTER_SECONDS = 0.05
"""Timestamps that stray further from the count of samples mark a gap."""
_MAX_REORDERED = 32


class Sound(NamedTuple):
    samples: Floats
    """Of one channel, from -1 to 1."""
    rate: int
    """Samples a second."""
    start: float = 0.0
    """The time of the first sample, in seconds since the video's first frame."""


def read_sound(path: Path, rate: int) -> Iterator[Sound]:
    """The first audio track at `rate`, in unbroken blocks of some seconds. A video without one gives none."""
    try:
        with av.open(path) as container:
            if not container.streams.audio:
                return
            first_frame = _first_frame_time(container)
        with av.open(path) as container:
            for frames in _unbroken(container):
                resampler = av.AudioResampler("flt", "mono", rate)
                start = frames[0].time or 0.0
                for frame in frames:
                    frame.pts = None
                parts = [part.to_ndarray()[0] for frame in (*frames, None) for part in resampler.resample(frame)]
                if parts:
                    yield Sound(np.nan_to_num(np.concatenate(parts), posinf=0, neginf=0), rate, start - first_frame)
    except av.FFmpegError as error:
        raise InputError(f"The sound of {path} cannot be read: {error.strerror}") from error


def _first_frame_time(container: InputContainer) -> float:
    if not container.streams.video:
        return 0.0
    shown = (packet for packet in container.demux(video=0) if packet.size and not packet.is_discard)
    times = [packet.pts * packet.time_base for packet in islice(shown, _MAX_REORDERED) if packet.pts is not None]
    return float(min(times, default=0))


def _unbroken(container: InputContainer) -> Iterator[list[av.AudioFrame]]:
    """Runs of frames of one format, each of which starts where the one before it ends."""
    run: list[av.AudioFrame] = []
    kind, start, end = None, 0.0, 0.0
    for frame in _decoded(container):
        time = end if frame.time is None else frame.time
        before, kind = kind, (frame.format.name, frame.layout.name, frame.sample_rate)
        if kind != before or abs(time - end) > _MAX_JITTER_SECONDS or end - start > _BLOCK_SECONDS:
            if run:
                yield run
            run, start, end = [], time, time
        run.append(frame)
        end += frame.samples / frame.sample_rate
    if run:
        yield run


def _decoded(container: InputContainer) -> Iterator[av.AudioFrame]:
    """As far as the file can be read. A damaged packet leaves a gap."""
    with suppress(av.FFmpegError):
        for packet in container.demux(container.streams.audio[0]):
            with suppress(av.FFmpegError):
                yield from packet.decode()
