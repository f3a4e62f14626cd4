"""Recordings on disk: videos, folders of images, detections files and MOTChallenge sequences."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from os import SEEK_END, PathLike
from pathlib import Path
from typing import Any

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.errors import InputError
from trackwright.core.observations import DEFAULT_FPS, Observation, observations
from trackwright.core.tables import Detections
from trackwright.io.files import entries_in, entry_named, files_in
from trackwright.io.footage import IMAGE_SUFFIXES, VIDEO_SUFFIXES, Footage, Frame, ImageFolder, open_footage
from trackwright.io.formats.registry import file_named, table_name
from trackwright.io.seqinfo import image_folder, read_numbers

log = logging.getLogger(__name__)

RENDERING_MARK = b"\0\0\0\x20freeRendered by Trackwright."
"""Ends a rendering, which is then not taken for footage. It is an MP4 box of the kind that players skip."""
_TABLE_SUFFIXES = {".csv", ".parquet", ".txt"}
_MAX_DEPTH = 8
"""Recorders file their videos by site, camera, year, month, day and hour."""
_FPS_RANGE = 0.001, 100_000


@dataclass
class Source:
    """One recording. Its files are opened when they are first needed, so a bad one fails on its own."""

    name: str
    path: Path
    pixels: Path | None = None
    """A video or a folder of images."""
    detections: Path | None = None
    truth: Path | None = None
    seqinfo: Path | None = None
    given_fps: float | None = None
    """Overrides what the files say."""

    def __getstate__(self) -> dict[str, Any]:
        """Open files stay behind when a source is sent to another process."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def inputs(self) -> list[Path]:
        """Every path that belongs to the recording, or to the sequence that its file is from."""
        sequence = sequence_of(self.path)
        paths = self.pixels, self.detections, self.truth, self.seqinfo, sequence and sequence.pixels
        return [path for path in paths if path]

    @cached_property
    def footage(self) -> Footage | None:
        return open_footage(self.pixels) if self.pixels else None

    @property
    def fps(self) -> float:
        fps = self._stated.get("framerate") if self.given_fps is None else self.given_fps
        if fps is None:
            return self.footage.fps if self.footage else DEFAULT_FPS
        return checked_fps(fps)

    @property
    def has_rate(self) -> bool:
        """Whether `fps` is given or stated, and not just assumed."""
        is_video = self.footage is not None and not isinstance(self.footage, ImageFolder)
        return is_video or self.given_fps is not None or "framerate" in self._stated

    @property
    def frame_size(self) -> tuple[int, int] | None:
        """Width and height, if they are known."""
        if self.footage:
            return self.footage.frame_size
        width, height = int(self._stated.get("imwidth", 0)), int(self._stated.get("imheight", 0))
        return (width, height) if width and height else None

    @property
    def length(self) -> int:
        """The number of frames, or 0 if it is not known."""
        return len(self.footage) if self.footage else int(self._stated.get("seqlength", 0))

    @property
    def format_options(self) -> dict[str, Any]:
        """The keywords for reading and writing this recording's tables, which some formats need."""
        names = [file.name for file in self.footage.files] if isinstance(self.footage, ImageFolder) else None
        files = {"frame_names": names, "video": self.pixels and self.pixels.name}
        return {"frame_size": self.frame_size, "fps": self.fps, "length": self.length or None} | files

    @cached_property
    def times(self) -> Floats:
        """Of each frame, in seconds: a video's own timestamps, unless another rate is given."""
        if self.footage and self.footage.fps == self.fps:
            return self.footage.times
        return np.arange(self.length) / self.fps

    def frames(self) -> Iterator[Frame]:
        """The pixels in order, decoded once. There are none if the source has no pixels."""
        for number, _, image in self.footage or ():
            yield Frame(number, float(self.times[number - 1]), image)

    def observations(self, detections: Detections) -> Iterator[Observation]:
        """Each frame with its rows of `detections`, and with its image if the source has pixels."""
        if not self.footage:
            yield from observations(detections, self.fps, self.length)
            return
        table = detections.by_frame()
        if len(table) and table.frame[0] < 1:
            raise InputError(f"{self.name}: frames count from 1, but there are boxes in frame {table.frame[0]}")
        rows = np.column_stack([table.box, table.score, table.class_id])
        edges = np.searchsorted(table.frame, np.arange(1, self.length + 2))
        for number, time, image in self.frames():
            yield Observation(number, time, rows[edges[number - 1] : edges[number]], image)
        if edges[-1] < len(table):
            message = "%s ends at frame %d, but its boxes go on to frame %d. Those are tracked without pixels."
            log.warning(message, self.pixels, self.length, table.frame[-1])
            for late in observations(table[edges[-1] :], self.fps):
                if late.number > self.length:
                    yield late._replace(time=float(self.times[-1]) + (late.number - self.length) / self.fps)

    @cached_property
    def _stated(self) -> dict[str, float]:
        return read_numbers(self.seqinfo) if self.seqinfo else {}


def find_sources(path: str | PathLike[str], fps: float | None = None, skip: Sequence[Path] = ()) -> list[Source]:
    """The recording at `path`, or all those in that folder, under names that differ.

    `fps` overrides their rate. The subfolders `skip` are not searched: they hold the results of an earlier run.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist")
    sources = _in_folder(path, _MAX_DEPTH, {at.resolve() for at in skip}) if path.is_dir() else [_from_file(path)]
    if not sources:
        raise InputError(f"{path} holds no video, images, detections file or MOTChallenge sequence")
    fps = None if fps is None else checked_fps(fps)
    names = distinct_names(sources, path)
    return [replace(source, name=name, given_fps=fps) for source, name in zip(sources, names, strict=True)]


def find_source(path: str | PathLike[str], fps: float | None = None) -> Source:
    """Like `find_sources`, where there must be just one."""
    first, *others = find_sources(path, fps)
    if others:
        raise InputError(f"{path} holds {len(others) + 1} recordings. Give one of them, such as {first.path}")
    return first


def checked_fps(fps: float) -> float:
    if not _FPS_RANGE[0] <= fps <= _FPS_RANGE[1]:
        raise InputError(f"The frame rate must be between {_FPS_RANGE[0]} and {_FPS_RANGE[1]}, not {fps}")
    return float(fps)


def _from_file(path: Path) -> Source:
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return Source(path.stem, path, pixels=path)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        raise InputError(f"{path} is a single image. Give the folder that holds the frames.")
    if (home := home_of(path)) is None:
        return Source(path.stem, path, detections=path)
    name = _name_of(home) if table_name(path).lower() == "det" else path.stem
    return Source(name, path, detections=path, seqinfo=entry_named(home, "seqinfo.ini"))


def home_of(table: Path) -> Path | None:
    """The sequence in whose gt/ or det/ the file lies."""
    folder = table.absolute().parent
    return folder.parent if folder.name.lower() in ("gt", "det") else None


def sequence_of(table: Path) -> Source | None:
    """`home_of`, as a recording."""
    home = home_of(table)
    return _from_sequence(home) if home else None


def _from_sequence(folder: Path) -> Source | None:
    detections, truth = (file_named(name, entry_named(folder, name)) for name in ("det", "gt"))
    seqinfo = entry_named(folder, "seqinfo.ini")
    places = entry_named(folder, "img1"), seqinfo and entry_named(folder, image_folder(seqinfo)), folder
    pixels = next((at for at in places if at and at.is_dir() and len(files_in(at, IMAGE_SUFFIXES)) > 1), None)
    in_subfolder = pixels not in (None, folder)
    if not (detections or truth or seqinfo or in_subfolder):
        return None
    videos = _videos_in(folder)
    videos = [video for video in videos if video.stem.lower() in ("video", folder.resolve().name.lower())] or videos
    if videos and not in_subfolder:
        pixels = videos[0]
        if len(videos) > 1:
            log.warning("%s holds several videos, of which %s is taken as its footage.", folder, pixels.name)
    return Source(_name_of(folder), folder, pixels, detections, truth, seqinfo)


def _in_folder(folder: Path, depth: int, skip: set[Path]) -> list[Source]:
    if sequence := _from_sequence(folder):
        return [sequence]
    found = [_from_file(video) for video in _videos_in(folder)]
    for entry in entries_in(folder) if depth else ():
        if entry.is_dir() and entry.resolve() not in skip:
            try:
                found += _in_folder(entry, depth - 1, skip | {folder.resolve()})  # A link may lead back here.
            except OSError as error:
                log.warning("%s is passed over: %s.", entry, error.strerror)
    # Pictures and text files that lie beside recordings are thumbnails, notes and results.
    recordings = [source for source in found if source.path != source.detections]
    if len(files_in(folder, IMAGE_SUFFIXES)) > max(len(recordings), bool(found or files_in(folder, _TABLE_SUFFIXES))):
        return [Source(_name_of(folder), folder, pixels=folder)]
    return recordings or [_from_file(table) for table in files_in(folder, _TABLE_SUFFIXES)] + found


def _videos_in(folder: Path) -> list[Path]:
    return [video for video in files_in(folder, VIDEO_SUFFIXES) if not _is_rendering(video)]


def _is_rendering(video: Path) -> bool:
    with suppress(OSError), video.open("rb") as file:
        file.seek(-len(RENDERING_MARK), SEEK_END)
        return file.read() == RENDERING_MARK
    return False


def distinct_names(sources: list[Source], root: Path) -> Iterator[str]:
    """Sources that share a name, in any letter case, are named after their paths."""
    counts = Counter(source.name.casefold() for source in sources)
    taken = {name for name, count in counts.items() if count == 1}
    for source in sources:
        name = source.name
        if counts[name.casefold()] > 1:
            name = "-".join(source.path.relative_to(root).parts).replace(".", "-")
            while name.casefold() in taken:
                name += "_"
            taken.add(name.casefold())
        yield name


def _name_of(folder: Path) -> str:
    return folder.resolve().name if folder.name in ("", "..") else folder.name
