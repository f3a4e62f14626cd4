"""The recordings that `synchronise` is given, each with its camera, tracks and sound."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.atomic import PathLike
from trackwright.io.progress import progress
from trackwright.io.sound import Sound, read_sound
from trackwright.io.sources import Source, checked_fps, distinct_names, find_source, find_sources
from trackwright.pipeline.settings import Settings
from trackwright.pipeline.track import track_source
from trackwright.scene.building.folder import is_built, read_built
from trackwright.scene.cameras.calibration import Calibration, read_calibration
from trackwright.scene.inputs import as_tracks, one_each, table_each
from trackwright.scene.syncing.sightings import Witness, witness
from trackwright.scene.syncing.sound import SAMPLE_RATE, SoundPrint, sound_print

log = logging.getLogger(__name__)

MAX_VIEWS = 100
_MAX_STRETCH = 10


class Options(NamedTuple):
    rescaled: bool
    overhead: bool
    tracking: Settings


@dataclass(eq=False)
class View:
    """Its sound and tracks are worked out when they are first needed."""

    source: Source
    camera: Path | None
    calibration: Calibration | None
    given_tracks: Tracks | None
    inputs: list[Path]
    options: Options

    @cached_property
    def sound(self) -> SoundPrint:
        """A video that is given another frame rate is played at another speed, and so is its sound."""
        video, footage = self.source.pixels, self.source.footage
        stretch = footage.fps / self.source.fps if footage else 1.0
        if not (video and video.is_file() and 1 / _MAX_STRETCH <= stretch <= _MAX_STRETCH):
            return sound_print([])
        blocks = progress(read_sound(video, round(SAMPLE_RATE * stretch)), f"Listening to {self.source.name}")
        return sound_print(Sound(block.samples, SAMPLE_RATE, block.start * stretch) for block in blocks)

    @cached_property
    def witness(self) -> Witness:
        assert self.calibration
        tracks = track_source(self.source, self.options.tracking) if self.given_tracks is None else self.given_tracks
        log.info("Putting the tracks of %s on the ground.", self.source.name)
        return witness(tracks, self.calibration, self.source.fps, self.source.times, self.options.overhead)


def open_views(
    sources: list[Source], cameras: Sequence[PathLike], tracks: Sequence[PathLike | Tracks], options: Options
) -> list[View]:
    """Whatever is wrong with the inputs is found here, before any long work."""
    if tracks and not cameras:
        raise InputError("Tracks are compared on the ground, so --tracks needs a --camera for each recording.")
    views = []
    for source, camera, given in zip(
        sources, one_each(cameras, sources, "--camera"), table_each(tracks, sources, "tracks"), strict=True
    ):
        if not source.has_rate:
            raise InputError(f"The frame rate of {source.path} is not known. Give --fps {source.name}=N.")
        calibration, files = None, [source.path, *source.inputs]
        if camera is not None:
            files.append(camera := Path(camera))
            try:
                calibration = read_calibration(camera, source.frame_size, options.rescaled, source.name)
            except InputError as error:
                raise InputError(f"The camera of {source.name}: {error}") from None
            if given is None and is_built(camera):
                given = read_built(camera).tracks_file(source.name)
        if isinstance(given, Path):
            files.append(given)
        table = None if given is None else as_tracks(given, source)
        views.append(View(source, camera, calibration, table, files, options))
    return views


def find_recordings(paths: Sequence[PathLike], fps: float | Mapping[str, float] | None, output: Path) -> list[Source]:
    """Those at `paths`, or in the one folder, under names that differ. `fps` is for all, or for some by name."""
    rates, rate = (fps, None) if isinstance(fps, Mapping) else ({}, fps)
    sources = find_sources(paths[0], rate, [output]) if len(paths) == 1 else [find_source(path, rate) for path in paths]
    if not 2 <= len(sources) <= MAX_VIEWS:
        raise InputError(f"Give from 2 to {MAX_VIEWS} recordings of one event, or their folder, not {len(sources)}.")
    whole = [replace(source, path=source.path.resolve()) for source in sources]
    if twice := [path for path, count in Counter(source.path for source in whole).items() if count > 1]:
        raise InputError(f"{twice[0]} is given twice.")
    names = distinct_names(whole, Path(os.path.commonpath([source.path.parent for source in whole])))
    sources = [replace(source, name=name) for source, name in zip(sources, names, strict=True)]
    for name, own in rates.items():
        sources[place_of(name, sources, "a frame rate")].given_fps = checked_fps(own)
    return sources


def place_of(name: str, sources: Sequence[Source], what: str) -> int:
    """Which recording an option names, by its name or its path."""
    for at, source in enumerate(sources):
        if name == source.name or Path(name) == source.path:
            return at
    names = ", ".join(source.name for source in sources)
    raise InputError(f"There is {what} for {name!r}, but the recordings are named {names}.")
