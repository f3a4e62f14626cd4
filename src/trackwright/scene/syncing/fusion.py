"""Several views of one event as one: shared identities, and a trajectory for each."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.tables import Tracks
from trackwright.scene.inputs import by_track
from trackwright.scene.lift import SMOOTH_SECONDS
from trackwright.scene.smoothing import changes, jitter, smooth, travel
from trackwright.scene.syncing.identities import share_identities
from trackwright.scene.syncing.sightings import Sightings, Witness
from trackwright.scene.trajectories import Trajectories, with_shared_classes

log = logging.getLogger(__name__)


def fuse(witnesses: Sequence[Witness], fps: float) -> tuple[list[Tracks], Trajectories]:
    """Each view's tracks with shared identities, and trajectories at `fps` whose frame 1 is where the earliest starts.

    The witnesses' times are on one clock, and their cameras in one world.
    """
    tracks, sightings = [], []
    tables = with_shared_classes([seen.tracks for seen in witnesses])
    for seen, table, identity in zip(witnesses, tables, share_identities(witnesses), strict=True):
        table = replace(table, id=identity)
        kept = _surest(table)
        tracks.append(table[kept])
        own = seen.sightings.rows(np.isin(seen.sightings.row, kept))
        rows = by_track(identity[own.row], table.frame[own.row])
        sightings.append(own._replace(id=identity[own.row]).rows(rows).every(1 / fps))
    if doubles := sum(len(seen.tracks) - len(table) for seen, table in zip(witnesses, tracks, strict=True)):
        log.info("%d boxes were a second box on one object, and are left out.", doubles)

    every = Sightings(*map(np.concatenate, zip(*sightings, strict=True)))
    first_frame = math.ceil(min(seen.start for seen in witnesses) * fps - 1e-6)
    frame = np.rint(every.time * fps).astype(np.int64) - first_frame + 1
    class_id = np.concatenate([table.class_id[own.row] for table, own in zip(tables, sightings, strict=True)])
    order = by_track(every.id, frame)
    new = changes(every.id[order]) | changes(frame[order])
    measured, rows = _weighted_means(every.rows(order), np.flatnonzero(new)), order[new]
    time, starts = every.time[rows], changes(every.id[rows])
    path = smooth(measured, time, starts, SMOOTH_SECONDS)
    distance, speed = travel(path, time, starts, jitter(measured, path, starts))
    trajectories = Trajectories(
        frame=frame[rows],
        id=every.id[rows],
        position=np.pad(path, ((0, 0), (0, 1))),
        time=time,
        speed=speed,
        distance=distance,
        class_id=class_id[np.unique(every.id, return_index=True)[1]][np.cumsum(starts) - 1],
        class_names=tables[0].class_names,
    )
    return tracks, trajectories[np.argsort(trajectories.frame, kind="stable")]


def _surest(tracks: Tracks) -> Integers:
    """The rows that remain when one box is kept for each frame and identity."""
    order = np.lexsort((-tracks.score, tracks.filled, tracks.id, tracks.frame))
    return np.sort(order[changes(tracks.id[order]) | changes(tracks.frame[order])])


def _weighted_means(sightings: Sightings, firsts: Integers) -> Floats:
    """Of the runs of rows that start at `firsts`. Each view counts most across its line of sight."""
    if not len(firsts):
        return np.empty((0, 2))
    weight = np.linalg.inv(sightings.error)
    pull = np.add.reduceat(weight @ sightings.place[..., None], firsts)
    return np.asarray(np.linalg.solve(np.add.reduceat(weight, firsts), pull)[..., 0])
