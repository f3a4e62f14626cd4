"""Put several recordings of one event on one clock, and their tracks under shared identities."""

import logging
import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from operator import itemgetter
from pathlib import Path

import numpy as np

from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.atomic import PathLike, check_destination, refuse_overwrite
from trackwright.pipeline.detect import Classes, Detector
from trackwright.pipeline.settings import Settings
from trackwright.scene.inputs import listed
from trackwright.scene.syncing.folder import (
    INDEX,
    TRACKS,
    TRAJECTORIES,
    Basis,
    SyncedView,
    Synchronised,
    is_sync_folder,
    read_sync,
    write_index,
)
from trackwright.scene.syncing.fusion import fuse
from trackwright.scene.syncing.offsets import MAX_DISAGREEMENT_SECONDS, Fit, Match, Pair, fit_offsets
from trackwright.scene.syncing.paths import match_views
from trackwright.scene.syncing.sightings import pace
from trackwright.scene.syncing.sound import match_sounds
from trackwright.scene.syncing.views import Options, View, find_recordings, open_views, place_of

log = logging.getLogger(__name__)

_MAX_OFFSET_SECONDS = 1e6
_MAX_PACE_RATIO = 2.0
"""Between two views of one event. A box's width, which is the measure, depends on the side that it is seen from."""


def synchronise(
    sources: Sequence[PathLike] | PathLike,
    output: PathLike,
    *,
    cameras: Sequence[PathLike] | PathLike = (),
    tracks: Sequence[PathLike | Tracks] | PathLike = (),
    offsets: Mapping[str, float] | None = None,
    rescaled: bool = False,
    overhead: bool = False,
    fps: float | Mapping[str, float] | None = None,
    detector: Detector | None = None,
    classes: Classes = None,
) -> Synchronised:
    """Find when each recording starts, fuse their tracks, and write it all to the folder `output`.

    A recording that cannot be placed gets no offset, and a `problem` that says why.

    Args:
        sources: Two or more recordings, or their folder.
        cameras: A calibration for each, in one world, or one COLMAP model of all. Without them nothing is fused.
        tracks: Those of each, or a folder that `track` wrote. Without them, recordings with cameras are tracked.
        offsets: By a recording's name, the seconds by which it is known to start after the first.
        rescaled: Allow footage that was resized after its camera was calibrated.
        overhead: The cameras look straight down, so a box's centre stands for the object, and not its bottom.
        fps: Overrides the recordings' frame rates and timestamps: of all, or by name of some.
        detector, classes: As for `track`.
    """
    folder = Path(output)
    options = Options(rescaled, overhead, Settings(detector=detector, classes=classes))
    views = open_views(find_recordings(listed(sources), fps, folder), listed(cameras), listed(tracks), options)
    given = _given_matches(views, offsets or {})
    _check_output(folder, views)

    if cameras:
        _check_rates(views)
    entries = _place(views, given)
    result = Synchronised(views=entries)
    if cameras and len(result.placed) > 1:
        _fuse(result, [view for view, entry in zip(views, entries, strict=True) if entry.offset is not None], folder)
    write_index(result, folder)
    return read_sync(folder)


def _given_matches(views: list[View], offsets: Mapping[str, float]) -> dict[Pair, Match]:
    matches = {}
    for name, seconds in offsets.items():
        at = place_of(name, [view.source for view in views], "an offset")
        if not abs(seconds) <= _MAX_OFFSET_SECONDS:
            raise InputError(f"The offset of {name} must be within {_MAX_OFFSET_SECONDS:.0f} seconds, not {seconds}.")
        if at:
            matches[0, at] = Match(seconds, math.inf)
        elif seconds:
            raise InputError(f"Offsets count from the start of the first recording, so that of {name} is 0.")
    return matches


def _check_output(folder: Path, views: list[View]) -> None:
    """Only the files of an earlier run are replaced."""
    earlier = read_sync(folder) if is_sync_folder(folder) else Synchronised(views=[])
    ours = {(folder / INDEX).resolve(), earlier.trajectories, *(view.tracks for view in earlier.views)}
    fused = [folder / TRAJECTORIES, *(_tracks_path(folder, view) for view in views)] if views[0].camera else []
    for path in (folder / INDEX, *fused):
        check_destination(path)
        refuse_overwrite(path, *(file for view in views for file in view.inputs))
        if path.exists() and path.resolve() not in ours:
            raise InputError(f"{path} exists, and is not from `scene sync`'s last run. Remove it, or change -o.")


def _tracks_path(folder: Path, view: View) -> Path:
    return folder / TRACKS / f"{view.source.name}.csv"


def _check_rates(views: list[View]) -> None:
    """Footage that was made into a video later often states a rate at which it was not taken."""
    paces = [(found, view.source) for view in views if (found := pace([view.witness.sightings]))]
    (least, slow), (most, fast) = (end(paces, key=itemgetter(0), default=(1, None)) for end in (min, max))
    if slow and fast and most > _MAX_PACE_RATIO * least:
        log.warning(
            "Objects move %.1f times as fast in %s, at %g frames a second, as in %s, at %g. "
            "If one of those is not the rate at which it was filmed, give --fps NAME=N.",
            *(most / least, fast.name, fast.fps, slow.name, slow.fps),
        )


def _place(views: list[View], given: dict[Pair, Match]) -> list[SyncedView]:
    """By the offsets given, then by sound, and what is still apart by trajectories."""
    known = {view for pair in given for view in pair}
    pairs = [pair for pair in combinations(range(len(views)), 2) if not known.issuperset(pair)]
    heard = {(a, b): match for a, b in pairs if (match := match_sounds(views[a].sound, views[b].sound))}
    seen = match_views([view.witness.sightings for view in views], pairs) if views[0].camera else {}
    by_sight = fit_offsets(len(views), seen)
    for a, b in [(a, b) for a, b in heard if by_sight.groups[a] == by_sight.groups[b]]:
        if (apart := abs(heard[a, b].seconds - by_sight.offsets[b] + by_sight.offsets[a])) > MAX_DISAGREEMENT_SECONDS:
            message = "The sound of %s and %s is %.2f s out of step with their trajectories, which are followed."
            log.warning(message, views[a].source.name, views[b].source.name, apart)
            del heard[a, b]
    joined = fit_offsets(len(views), heard | given)
    bridges = {(a, b): match for (a, b), match in seen.items() if joined.groups[a] != joined.groups[b]}
    fit = fit_offsets(len(views), joined.kept | bridges)

    reference = 0 if given else int(np.bincount(fit.groups)[fit.groups].argmax())
    entries = []
    for at, view in enumerate(views):
        source, rescaled = view.source, view.options.rescaled
        entry = SyncedView(name=source.name, source=source.path, fps=source.fps, camera=view.camera, rescaled=rescaled)
        if fit.groups[at] == fit.groups[reference]:
            basis: Basis = "sound" if joined.groups[at] == joined.groups[reference] else "trajectories"
            entry.offset = round(float(fit.offsets[at] - fit.offsets[reference]), 4) + 0.0
            entry.placed_by = "reference" if at == reference else "manual" if at in known else basis
        else:
            entry.problem = _problem(views, at, fit, [*heard, *seen])
        entries.append(entry)
    return entries


def _problem(views: list[View], at: int, fit: Fit, matched: list[Pair]) -> str:
    others = [view for view in views if view is not views[at]]
    partners = [view.source.name for view in others if fit.groups[views.index(view)] == fit.groups[at]]
    if partners:
        return f"It matches only {', '.join(partners)}."
    if any(at in pair for pair in matched):
        return "Its offsets from the others contradict each other, as they do if a recording was paused or cut."
    if views[at].sound.silent:
        sound = "It has no sound"
    elif all(view.sound.silent for view in others):
        sound = "No other recording has sound"
    else:
        sound = "Its sound matches no other at one clear offset"
    if not views[at].camera:
        return f"{sound}, and trajectories can be compared only with --camera."
    if not len(views[at].witness.sightings.id):
        return f"{sound}, and it has no track on the ground."
    return (
        f"{sound}, and its trajectories match no other's at one clear offset. "
        f"Are the cameras in one world, and was it filmed at {views[at].source.fps:g} frames a second?"
    )


def _fuse(result: Synchronised, views: list[View], folder: Path) -> None:
    witnesses = [view.witness.later(entry.offset or 0.0) for view, entry in zip(views, result.placed, strict=True)]
    tracks, trajectories = fuse(witnesses, views[0].source.fps)
    ids, counts = np.unique(np.concatenate([np.unique(table.id) for table in tracks]), return_counts=True)
    log.info("%d identities, of which %d are in more than one view.", len(ids), (counts > 1).sum())
    for entry, view, table in zip(result.placed, views, tracks, strict=True):
        if len(table) and not np.isin(table.id, ids[counts > 1]).any():
            message = "%s shares no track with another view. If it should, check its offset and its camera's world."
            log.warning(message, entry.name)
        entry.tracks = _tracks_path(folder, view)
        table.save(entry.tracks)
    result.trajectories = folder / TRAJECTORIES
    trajectories.save(result.trajectories)
