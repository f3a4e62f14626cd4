"""Videos of tracks."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import repeat
from os import PathLike
from pathlib import Path

import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.atomic import refuse_overwrite
from trackwright.io.drawing import draw_tracks
from trackwright.io.limits import MAX_EMPTY_FRAMES_DRAWN
from trackwright.io.progress import progress
from trackwright.io.sources import RENDERING_MARK, Source
from trackwright.io.video_writer import write_video

log = logging.getLogger(__name__)

_TRAIL_SECONDS = 2.0
_MAX_TRAIL_FRAMES = 240
_MAX_BLANK_SIDE = 4096


def render(source: Source, tracks: Tracks, path: str | PathLike[str]) -> None:
    """Write an MP4 of `tracks` on the source's pixels, or on a plain ground if it has none."""
    refuse_overwrite(path, *source.inputs)
    last = int(tracks.frame.max(initial=0))
    if source.footage:
        length, times, images = source.length, source.times, _images(source, source.footage.frame_size)
        if last > length:
            log.warning("%s ends at frame %d, but the tracks go on to frame %d.", source.pixels, length, last)
    else:
        length, times = max(source.length, last), None
        if (empty := length - len(np.unique(tracks.frame))) > MAX_EMPTY_FRAMES_DRAWN:
            raise InputError(
                f"{source.name} goes on to frame {length:,}, and {empty:,} of its frames have neither pixels nor "
                f"boxes. The limit for a rendering is {MAX_EMPTY_FRAMES_DRAWN:,}."
            )
        ground, scale = _ground(source.frame_size, tracks)
        tracks, images = replace(tracks, box=tracks.box * scale), repeat(ground, length)
    drawn = drawn_frames(images, tracks, source.fps)
    write_rendering(progress(drawn, f"Rendering {source.name}", length), path, source.fps, times)


def write_rendering(drawn: Iterable[Image], path: str | PathLike[str], fps: float, times: Floats | None) -> None:
    """Like `write_video`, with the mark that keeps the video from being taken for footage."""
    is_ours = not Path(path).exists()  # After Ctrl-C, a new file holds the frames so far, and an earlier one stays.
    try:
        write_video(drawn, path, fps, times)
        is_ours = True
    finally:
        if is_ours and Path(path).exists():
            with Path(path).open("ab") as file:
                file.write(RENDERING_MARK)


def drawn_frames(images: Iterable[Image], tracks: Tracks, fps: float) -> Iterator[Image]:
    """Each of `images`, which are the frames from 1 on, with its tracks drawn on a copy."""
    tracks = tracks.by_frame()
    several_classes = len(np.unique(tracks.class_id)) > 1
    for number, image in enumerate(images, 1):
        yield draw_tracks(image, tracks, number, trail_frames(fps), name_classes=several_classes)


def trail_frames(fps: float) -> int:
    return min(max(int(_TRAIL_SECONDS * fps), 4), _MAX_TRAIL_FRAMES)


def _images(source: Source, size: tuple[int, int]) -> Iterator[Image]:
    """A frame that is lost shows the picture before it."""
    image: Image = np.zeros((size[1], size[0], 3), np.uint8)
    for frame in source.frames():
        image = image if frame.image is None else frame.image
        yield image


def _ground(frame_size: tuple[int, int] | None, tracks: Tracks) -> tuple[Image, float]:
    """A dark grid of the frame's size, or else one that holds the boxes, and the factor by which it was shrunk."""
    extent = np.array(frame_size or tracks.box[np.isfinite(tracks.box).all(axis=1), 2:].max(axis=0, initial=240) + 8)
    scale = min(1.0, _MAX_BLANK_SIDE / float(extent.max()))
    width, height = np.ceil(extent * scale).astype(int)
    ground = np.full((height, width, 3), (34, 28, 24), np.uint8)
    ground[::100] = ground[:, ::100] = (56, 48, 42)
    return ground, scale
