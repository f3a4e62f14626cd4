"""Finding the project that belongs to a recording, or making one."""

import logging
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from trackwright.core.errors import InputError
from trackwright.core.tables import Detections, Tracks
from trackwright.io.atomic import check_destination
from trackwright.io.formats import read_detections, read_table, read_tracks
from trackwright.io.formats.registry import file_named
from trackwright.io.paths import stored_path
from trackwright.io.sources import Source, find_source
from trackwright.pipeline.keyframes.between import are_interpolated
from trackwright.pipeline.settings import Settings
from trackwright.review.board import Change
from trackwright.review.project import Project, model_bytes, number_rows
from trackwright.review.rows import by_track, from_table
from trackwright.review.store import SUFFIX, Store

log = logging.getLogger(__name__)


def open_project(
    source: Path,
    tracks: Path | None = None,
    *,
    path: Path | None = None,
    detections: Path | None = None,
    fps: float | None = None,
    **settings: Any,
) -> Project:
    """Go on with the project that was made from these inputs, or start one. `source` may be a project itself.

    The project is at `path`, or else in the working folder. `settings` are those of `track`.
    """
    recording = None if source.suffix.lower() == SUFFIX else find_source(source, fps)
    if detections and settings.get("detector"):
        raise InputError("Give either detections or a detector, not both.")
    if path and not recording:
        raise InputError(f"{source} is a project already, so leave out --project.")
    if recording:
        tracks, detections = (each and (file_named(recording.name, each) or each) for each in (tracks, detections))
    given = {"tracks": tracks, "detections": detections, "fps": fps} | settings
    if recording and recording.path == recording.detections:
        given["boxes"] = source
    origin = {name: _fingerprint(value) for name, value in given.items() if value}
    path = path or _default_path(recording, origin) if recording else source
    if recording is None or path.exists():
        project = Project(path, recording)
        if recording:
            _refuse_other_footage(project, recording)
        if differing := [name for name, value in origin.items() if project.note("origin").get(name) != value]:
            raise InputError(
                f"{path} was started with other {differing[0]}. To go on with it, leave that out. "
                "To start again, name a new file with --project."
            )
        log.info("Going on with %s. Edits so far: %d.", path, project.position)
        return project

    check_destination(path)
    chosen = Settings(**settings)
    project = create_project(path, recording, *_tables(recording, tracks, detections, chosen), chosen, origin)
    log.info("Edits are saved in %s.", path)
    return project


def create_project(
    path: Path,
    source: Source,
    tracks: Tracks,
    detections: Detections | None = None,
    settings: Settings | None = None,
    origin: dict[str, str] | None = None,
) -> Project:
    """Without `detections`, tracking again starts from the tracks' own boxes."""
    interpolated = bool(detections is None and source.pixels and are_interpolated(tracks[~tracks.filled], source.times))
    detections = (tracks[~tracks.filled] if detections is None else detections).by_frame()
    notes = {
        "loaded": True,
        "name": source.name,
        "source": stored_path(source.path, path.resolve().parent).as_posix(),
        "origin": origin or {},
        "fps": source.fps,
        "given_fps": source.given_fps,
        "length": int(max(source.length, tracks.frame.max(initial=1), detections.frame.max(initial=1))),
        "frame_size": source.frame_size or np.ceil(tracks.box[:, 2:].max(0, initial=100)).tolist(),
        "class_names": {str(number): name for number, name in tracks.class_names.items()},
        "method": settings and settings.method,
        "interpolated": interpolated,
    }
    start = Change("Load the tracks", added=by_track(from_table(tracks)), notes=notes)
    if settings and settings.model:
        from trackwright.tracking.model import as_model

        start.model = model_bytes(as_model(settings.model))
    number_rows(start.added, 1)
    Store.create(path, start, from_table(detections))
    return Project(path, source)


def _tables(
    source: Source, tracks: Path | None, detections: Path | None, settings: Settings
) -> tuple[Tracks, Detections | None]:
    from trackwright.pipeline.detect import class_numbers, detect_all
    from trackwright.pipeline.track import track_source

    options = source.format_options
    table = read_tracks(tracks, **options) if tracks else None
    if detections:
        found = read_detections(detections, **options)
    elif source.detections and not settings.detector:
        found = (read_table if source.path == source.detections else read_detections)(source.detections, **options)
    elif table is not None and not settings.detector:
        return table, None
    else:
        found = detect_all(source, settings.detector, settings.classes)
    if table is None and isinstance(found, Tracks):
        return found, None
    if (wanted := class_numbers(settings.classes, found.class_names)) is not None:
        found = found[np.isin(found.class_id, wanted)]
    if table is None:
        table = track_source(source, Settings(method=settings.method, model=settings.model), found)
    return table, found


def _refuse_other_footage(project: Project, given: Source) -> None:
    """A source may take the place of one that has moved, or that had no pixels."""
    own = find_source(project.source_path).pixels if project.source_path.exists() else None
    if own and not (given.pixels and given.pixels.samefile(own)):
        raise InputError(f"{project.store.path} belongs to {own}. To start again, name a new file with --project.")


def _default_path(source: Source, origin: dict[str, str]) -> Path:
    """The latest project of these inputs in the working folder, or else a name that is free."""
    for path in sorted(Path().glob(f"*{SUFFIX}"), key=lambda path: -path.lstat().st_mtime):
        with suppress(InputError):
            notes = Store(path).entries()[0].notes
            if notes["source"] == stored_path(source.path, path.resolve().parent).as_posix():
                if origin.items() <= notes["origin"].items():
                    return path
                log.warning("%s began with other tracks or options. To go on with its edits, give it as SOURCE.", path)
    names = (Path(source.name + (f"-{number}" if number > 1 else "") + SUFFIX) for number in count(1))
    return next(path for path in names if not path.exists())


def _fingerprint(value: object) -> str:
    from trackwright.vision.detector import digest

    return digest([value]) if isinstance(value, Path) and value.is_file() else str(value)
