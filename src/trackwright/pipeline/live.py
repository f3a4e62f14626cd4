"""Tracking a camera or a network stream as it comes."""

import logging
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.address import Address, is_stream
from trackwright.io.drawing import draw_tracks
from trackwright.io.growing import TrackedFrame, check_growing, free_names, growing
from trackwright.io.render import trail_frames, write_rendering
from trackwright.io.stream import Stream
from trackwright.io.video_writer import check_video_path
from trackwright.methods import choose_method
from trackwright.pipeline.batch import place
from trackwright.pipeline.detect import Classes, Detector, frame_detector
from trackwright.pipeline.settings import Settings
from trackwright.tracking.inputs import warn_of_dropped
from trackwright.tracking.model import BUILTIN, ModelLike
from trackwright.tracking.tracker import Tracker
from trackwright.vision.detector import DEFAULT_DETECTOR

log = logging.getLogger(__name__)

_MOST_FPS = 1000


def track_stream(
    source: str | int | PathLike[str],
    *,
    detector: Detector | None = None,
    classes: Classes = None,
    detect_every: int | None = None,
    fps: float | None = None,
    model: ModelLike = None,
    give_up_after: float | None = None,
) -> Generator[TrackedFrame, None, None]:
    """Track live video, and give each frame with its tracks. Frames that the caller is too slow for are dropped.

    Args:
        source: An RTSP or HTTP URL, a camera's number, or a video device.
        detector: As for `track`, like `classes` and `model`.
        detect_every: Track every Nth frame at most.
        fps: The rate at which frames are numbered, in place of the stream's own.
        give_up_after: Raise once the stream has been gone for this many seconds. By default it is awaited for ever.
    """
    stream = open_stream(source, fps, give_up_after)
    del source  # Some tools print a traceback's variables.
    return follow(stream, Settings(detector=detector, classes=classes, detect_every=detect_every, model=model))


def open_stream(source: str | int | PathLike[str], fps: float | None, give_up_after: float | None) -> Stream:
    if not is_stream(str(source)):
        raise InputError("A stream is a URL, a camera's number or a video device. For a file, use `track`.")
    if fps is not None and not 0 < fps <= _MOST_FPS:
        raise InputError(f"A stream's frame rate must be above 0 and at most {_MOST_FPS}, not {fps}")
    return Stream(Address(source), fps, give_up_after)


def follow(stream: Stream, settings: Settings) -> Generator[TrackedFrame, None, None]:
    method, model = choose_method(settings.method, settings.model)
    if method != BUILTIN:
        raise InputError(f"Only the built-in tracker follows a stream, and not '{method}'.")
    detect, names = frame_detector(settings.detector or DEFAULT_DETECTOR, settings.classes)
    Tracker(model=model).update([[0, 0, 9, 9, 1]], np.zeros((16, 16, 3), np.uint8))  # Loads what the first frame needs.
    tracker, due = None, 0
    with closing(cast(Generator[Any, None, None], iter(stream))) as frames:
        for number, time, utc, image in frames:
            if number >= due:
                due = number + (settings.detect_every or 1)
                tracker = tracker or Tracker(stream.fps, image.shape[1::-1], model)
                rows = tracker.update(detect(image), image, time)
                yield TrackedFrame(number, time, utc, image, _table(rows, number, names))
    warn_of_dropped(tracker.dropped if tracker else 0)


def record(stream: Stream, settings: Settings, output: Path | None, video: Path | None = None) -> None:
    """Write a stream's tracks as they come, to new files or to standard output. However it ends, they are whole."""
    if output:
        check_growing(output := place(output, stream.address.name + ".txt"))
    if video:
        check_video_path(video := place(video, stream.address.name + ".mp4"))
    with closing(follow(stream, settings)) as frames:
        first = next(frames)
        output, video = free_names(output, video)
        where = f"{output or 'standard output'}{f' and {video}' if video else ''}"
        log.info("Tracking %s at %.4g frames a second, to %s.", stream.address, stream.fps, where)
        with closing(_written(chain([first], frames), stream, output)) as written:
            if video:
                _render(written, video, stream.fps)
            else:
                deque(written, 0)


def _written(
    frames: Iterable[TrackedFrame], stream: Stream, output: Path | None
) -> Generator[TrackedFrame, None, None]:
    count = tracks = 0
    with growing(output) as append:
        try:
            for frame in frames:
                append(frame)
                count, tracks = count + 1, frame.tracks.id.max(initial=tracks)
                yield frame
        finally:
            log.info(
                "%s: %d tracks in %d frames. Dropped to keep up: %d.", stream.address, tracks, count, stream.dropped
            )


def _render(frames: Iterable[TrackedFrame], path: Path, fps: float) -> None:
    """Whatever ends the frames is raised only once the video is finished."""
    times: list[float] = []
    ended: list[BaseException] = []

    def drawn() -> Iterator[Image]:
        trail, recent = trail_frames(fps), Tracks.concatenate([])
        try:
            for number, time, _, image, tracks in frames:
                recent = Tracks.concatenate([recent[recent.frame >= number - trail], tracks])
                recent.class_names = tracks.class_names
                times.append(time)
                yield draw_tracks(image, recent, number, trail, name_classes=len(np.unique(recent.class_id)) > 1)
        except (Exception, KeyboardInterrupt) as error:
            if not times:
                raise
            ended.append(error)

    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        made = Path(folder, path.name)
        try:
            write_rendering(drawn(), made, fps, cast(Floats, times))
        finally:
            if made.exists():  # Another run, such as on the same recorder's next channel, may have taken the name.
                (free,) = free_names(path)
                made.rename(cast(Path, free))
                if free != path:
                    log.warning("%s has appeared meanwhile, so the video is %s.", path, free)
    if ended:
        raise ended[0]


def _table(rows: Floats, number: int, names: dict[int, str]) -> Tracks:
    identities, classes, indices = rows[:, [4, 6, 7]].astype(np.int64).T
    return Tracks(
        frame=np.full(len(rows), number),
        box=rows[:, :4],
        id=identities,
        score=rows[:, 5],
        class_id=classes,
        class_names=names,
        detection_index=indices,
        filled=indices < 0,
    )
