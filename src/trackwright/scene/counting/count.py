"""Crossings of lines and visits to zones, in pixels or on the ground."""

import logging
import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from trackwright.core.arrays import Floats, Integers, Records
from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.atomic import PathLike
from trackwright.io.sources import Source
from trackwright.scene.cameras.calibration import Calibration, Pinhole, as_calibration, rescaling
from trackwright.scene.counting.counts import Counts, Unit
from trackwright.scene.counting.passages import Paths
from trackwright.scene.counting.shapes import Points, as_line, as_zone
from trackwright.scene.inputs import Clock, as_tracks, by_track, clock_of, feet, find_recording
from trackwright.scene.lift import on_ground
from trackwright.scene.smoothing import changes
from trackwright.scene.trajectories import Trajectories, holds_trajectories, read_trajectories, trajectories_in

if TYPE_CHECKING:
    from trackwright.scene.marks import Marks

log = logging.getLogger(__name__)

Shapes: TypeAlias = Mapping[str, ArrayLike] | Sequence[ArrayLike]
_SWAY_IN_SIZES = 0.15
_SWAY_METRES = 0.15
"""Both are about how far the feet of a person's box move with each stride."""


def count(
    tracks: Tracks | Trajectories | PathLike,
    *,
    lines: Shapes = (),
    zones: Shapes = (),
    marks: PathLike | None = None,
    camera: Calibration | PathLike | None = None,
    source: PathLike | Source | None = None,
    fps: float | None = None,
    rescaled: bool = False,
    name: str | None = None,
    overhead: bool = False,
    margin: float | None = None,
) -> Counts:
    """Count crossings by direction and class, and occupancy and dwell time.

    `tracks` may also be a folder from `scene sync` or `scene build`. Trajectories keep their own times unless `fps`
    is given. `lines` maps names to x1, y1, x2, y2, and `zones` to a polygon's corners or a rectangle's two; a list
    is numbered. They are in pixels, or in metres for trajectories or with a `camera`. A file of `marks` adds its own.
    Forward is to the right of someone who walks along the line from its first end. `margin` is how far past a boundary
    an object must get to count, in place of what its size and jitter suggest. The rest is as for `lift`.
    """
    if margin is not None and not 0 <= margin < math.inf:
        raise InputError(f"The margin must be 0 or more, not {margin}.")
    named_lines, named_zones = _named(lines, "line", as_line), _named(zones, "zone", as_zone)
    drawn = _read_marks(marks) if marks else None
    if not (named_lines or named_zones or (drawn and (drawn.lines or drawn.zones))):
        raise InputError("There is nothing to count. Give --line or --zone, or draw them in `trackwright review`.")

    recording = find_recording(tracks, source)
    frame_size = (recording and recording.frame_size) or (drawn.frame_size if drawn else None)
    if isinstance(tracks, str | os.PathLike) and holds_trajectories(file := trajectories_in(tracks, name)):
        tracks = read_trajectories(file)
    table = tracks if isinstance(tracks, Trajectories) else as_tracks(tracks, recording)
    boxes = table if isinstance(table, Tracks) else None
    view = None if camera is None else as_calibration(camera, frame_size, rescaled, name, boxes)
    clock = clock_of(recording, fps)
    if isinstance(table, Trajectories) and fps is None and (own := _own_clock(table)).is_known:
        clock = own
    clock = clock.or_rate(drawn.fps if drawn else None, str(marks)).or_rate(
        view.fps if view else None, "the camera's file"
    )
    if isinstance(table, Tracks) and view:
        table = on_ground(table, view, clock, overhead=overhead, size_is_known=frame_size is not None)

    in_metres = isinstance(table, Trajectories)
    if drawn:
        place = _placing(drawn, view, frame_size, rescaled, in_metres)
        for named, check, shapes in (named_lines, as_line, drawn.lines), (named_zones, as_zone, drawn.zones):
            for shape in shapes:
                if shape.name in named:
                    raise InputError(f"The name {shape.name!r} is in {marks} already. Choose another.")
                named[shape.name] = place(shape.name, check(shape.name, shape.points))
    if named_zones and not clock.is_known:
        log.warning("The frame rate is not known, so dwell times are in frames. Give --source or --fps.")
    length = max(recording.length if recording else 0, int(table.frame.max(initial=0)))
    return _counted(table, named_lines, named_zones, clock, length, overhead, margin)


def _counted(
    table: Tracks | Trajectories,
    lines: dict[str, Floats],
    zones: dict[str, Floats],
    clock: Clock,
    length: int,
    overhead: bool,
    margin: float | None,
) -> Counts:
    in_metres = isinstance(table, Trajectories)
    unit: Unit = "metres" if in_metres else "pixels"
    if isinstance(table, Trajectories):
        points, sway = table.position[:, :2], np.full(len(table), _SWAY_METRES)
    else:
        area = (table.box[:, 2] - table.box[:, 0]) * (table.box[:, 3] - table.box[:, 1])
        points, sway = feet(table.box, overhead), _SWAY_IN_SIZES * np.sqrt(np.abs(area))
    rows = by_track(table.id, table.frame)
    rows = rows[np.isfinite(points[:, 0] + points[:, 1])[rows]]
    if len(rows) < len(table) / 2:
        log.warning("%d of %d rows have no position, and are not counted.", len(table) - len(rows), len(table))
    paths = Paths.steadied(points.take(rows, axis=0), clock(table.frame[rows]), changes(table.id[rows]), sway[rows])

    _check_reach(paths.points, [*lines.items(), *zones.items()], unit)

    def events(at: Integers, **more: np.ndarray) -> Records:
        columns = {key: getattr(table, key)[rows[at]] for key in ("frame", "id", "class_id")} | more
        records = np.rec.fromarrays(list(columns.values()), [(key, values.dtype) for key, values in columns.items()])
        return records[columns["frame"].argsort(kind="stable")]

    crossings, visits = {}, {}
    for name, line in lines.items():
        # The right hand is a quarter turn from x towards y in an image, and from y towards x on a map.
        at, forward = paths.crossings(line[::-1] if in_metres else line, margin)
        crossings[name] = events(at, forward=forward)
    for name, zone in zones.items():
        firsts, lasts = paths.visits(zone, margin)
        visits[name] = events(firsts, last_frame=table.frame[rows[lasts]])
    headings = {name: _forward_is(line, in_metres) for name, line in lines.items()}
    return Counts(unit, crossings, visits, headings, table.class_names, length, clock)


def _check_reach(points: Points, shapes: list[tuple[str, Floats]], unit: Unit) -> None:
    """A shape in the wrong unit would count nothing, without a word."""
    if not len(points):
        return
    low, high = (np.array([end(points.real), end(points.imag)]) for end in (np.min, np.max))
    for name, corners in shapes:
        if (corners.min(0) > high).any() or (corners.max(0) < low).any():
            message = "No track comes near %r: they lie between (%.1f, %.1f) and (%.1f, %.1f). Is it given in %s?"
            log.warning(message, name, *low, *high, unit)


def _named(shapes: Shapes, kind: str, check: Callable[[str, ArrayLike], Floats]) -> dict[str, Floats]:
    named = shapes if isinstance(shapes, Mapping) else {f"{kind} {at}": each for at, each in enumerate(shapes, 1)}
    return {str(name): check(name, coordinates) for name, coordinates in named.items()}


def _read_marks(path: PathLike) -> "Marks":
    from trackwright.scene.marks import read_marks

    return read_marks(path)


def _own_clock(table: Trajectories) -> Clock:
    timed = np.isfinite(table.time)
    frames, rows = np.unique(table.frame[timed], return_index=True)
    times = table.time[timed][rows]
    return Clock(times=times, frames=frames) if len(times) > 1 and (np.diff(times) > 0).all() else Clock()


def _placing(
    marks: "Marks", camera: Calibration | None, frame_size: tuple[int, int] | None, rescaled: bool, in_metres: bool
) -> Callable[[str, Floats], Floats]:
    """What takes a shape of the marks into the unit of the count."""
    if marks.unit == "metres":
        if not in_metres:
            raise InputError("The marks are in metres and the tracks in pixels. Give --camera.")
        return lambda name, points: points
    scale = rescaling("The marks are", marks.frame_size, frame_size, rescaled and marks.frame_size is not None)
    if not in_metres:
        return lambda name, points: points * scale
    if camera is None and len(marks.known_points) < 4:
        raise InputError("The marks are in pixels and the trajectories in metres. Give the --camera that made them.")
    if isinstance(camera, Pinhole) and camera.frames is not None:
        raise InputError("The camera moves, so marks in its image are nowhere on the ground. Give them in metres.")
    view = camera or marks.calibration().for_size(frame_size, rescaled)

    def grounded(name: str, points: Floats) -> Floats:
        pixels = points * scale
        ground = view.to_ground(np.vstack([pixels, pixels[0] + np.eye(2)]))
        if np.isnan(ground).any():
            raise InputError(f"{name!r} reaches the horizon, so it has no place on the ground. Draw it lower.")
        # Forward stays the side that the editor shows, also where the ground's axes are those of a mirrored map.
        is_mirrored = np.linalg.det(ground[-2:] - ground[0]) > 0
        return ground[:-2][:: -1 if is_mirrored else 1]

    return grounded


def _forward_is(line: Floats, in_metres: bool) -> str:
    x, y = line[1] - line[0]
    ways = {"+x": y, "-x": -y, "+y": -x, "-y": x} if in_metres else {"right": -y, "left": y, "down": x, "up": -x}
    return max(ways, key=ways.__getitem__)
