"""What the commands are given, as paths or as tables, and what is known of the footage behind it."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.atomic import PathLike
from trackwright.io.files import entry_named
from trackwright.io.formats import read_tracks
from trackwright.io.formats.registry import file_named
from trackwright.io.sources import Source, checked_fps, find_source, home_of

log = logging.getLogger(__name__)

_CAUTIOUS_FPS = 10
"""Stands in for an unknown rate where jitter is judged, and is never reported. Most footage is faster."""


@dataclass(frozen=True, eq=False)
class Clock:
    """When each frame was taken, as far as that is known."""

    fps: float | None = None
    times: Floats | None = None
    """Of `frames`. Those before and after follow at the mean rate."""
    frames: Integers | None = None
    """Ascending; by default 1, 2 and so on."""

    @property
    def is_known(self) -> bool:
        return self.fps is not None or self.times is not None

    def or_rate(self, fps: float | None, origin: str) -> Self:
        """With the rate that `origin` states, if nothing better is known."""
        if self.is_known or fps is None:
            return self
        log.info("Taking %g frames a second from %s.", fps, origin)
        return replace(self, fps=fps)

    def __call__(self, frames: Integers) -> Floats:
        """Seconds, which are only a rough guide unless `is_known`."""
        if self.times is None or len(self.times) < 2:
            return (frames - 1) / (self.fps or _CAUTIOUS_FPS)
        known = np.arange(1, len(self.times) + 1) if self.frames is None else self.frames
        beyond = frames - frames.clip(known[0], known[-1])
        return np.asarray(np.interp(frames, known, self.times) + beyond * np.ptp(self.times) / np.ptp(known))


def find_recording(tracks: object, source: PathLike | Source | None) -> Source | None:
    """The recording that is named, or else the sequence in whose folder the file of tracks lies."""
    if source is None and isinstance(tracks, str | Path):
        home = home_of(Path(tracks))
        source = home if entry_named(home, "seqinfo.ini") else None
    return source if source is None or isinstance(source, Source) else find_source(source)


def clock_of(recording: Source | None, fps: float | None = None, times: Floats | None = None) -> Clock:
    if times is not None:
        if not (np.diff(times) > 0).all():
            raise InputError("The times of the frames must rise.")
        return Clock(fps, np.asarray(times, float))
    if fps is not None:
        return Clock(checked_fps(fps))
    return Clock(recording.fps, recording.times) if recording and recording.has_rate else Clock()


def tracks_file(path: PathLike, recording: Source | None) -> Path:
    """The file itself, or the recording's in a folder that `track` wrote."""
    return (recording and file_named(recording.name, Path(path))) or Path(path)


def as_tracks(tracks: Tracks | PathLike, recording: Source | None) -> Tracks:
    if isinstance(tracks, Tracks):
        return tracks
    if not isinstance(tracks, str | os.PathLike):
        raise InputError(f"Expected tracks or their file, not {type(tracks).__name__}.")
    path = tracks_file(tracks, recording)
    try:
        return read_tracks(path, **(recording.format_options if recording else {}))
    except InputError as error:
        if not path.is_dir():
            raise
        wanted = f", such as {recording.name}.txt," if recording else ""
        raise InputError(
            f"Give a file of tracks{wanted} in place of the folder. A folder is read as YOLO's: {error}"
        ) from None


def listed(given: Any) -> list[Any]:
    """One path or table, or several."""
    return [given] if isinstance(given, str | os.PathLike | Tracks) else list(given)


def one_each(given: Sequence[Any], sources: Sequence[Source], option: str) -> Sequence[Any]:
    """What an option gives each source, in order. A single folder serves them all."""
    if not given:
        return [None] * len(sources)
    if len(given) == 1 and isinstance(given[0], str | os.PathLike) and Path(given[0]).is_dir():
        return [given[0]] * len(sources)
    if len(given) != len(sources):
        names = ", ".join(source.name for source in sources)
        raise InputError(f"Give {option} once for each recording, in this order: {names}. There are {len(given)}.")
    return given


def table_each(given: Sequence[Any], sources: Sequence[Source], kind: str) -> list[Any]:
    """`one_each`, for tracks or detections, of which a folder that sources share has a file for each."""
    tables = []
    for table, source in zip(one_each(given, sources, f"--{kind}"), sources, strict=True):
        if len(given) == 1 < len(sources) and not file_named(source.name, Path(table)):
            raise InputError(f"{table} has no {kind} of {source.name}, such as {source.name}.txt.")
        tables.append(tracks_file(table, source) if isinstance(table, str | os.PathLike) else table)
    return tables


def feet(box: Floats, overhead: bool = False) -> Floats:
    """Where each object meets the ground: the middle of its box's bottom edge, or seen from `overhead` its centre."""
    return np.column_stack([(box[:, 0] + box[:, 2]) / 2, (box[:, 1] + box[:, 3]) / 2 if overhead else box[:, 3]])


def by_track(ids: Integers, frames: Integers) -> Integers:
    """The order of rows by identity and then by frame."""
    span = int(frames.max(initial=0)) + 1
    if int(np.abs(ids).max(initial=0)) * span < 2**62:  # One key sorts several times faster than two.
        return np.argsort(ids * span + frames)
    return np.lexsort((frames, ids))
