"""Fitting new tracks round a person's work, so that the edits always win."""

from collections import Counter

import numpy as np

from trackwright.core.arrays import Integers, Mask, Records
from trackwright.core.assignment import assigned_columns
from trackwright.evaluation.matching import Overlaps, run_starts
from trackwright.review.project import Project
from trackwright.review.rows import by_track, changed, to_detections

_FAR = 2**62


def fixed_rows(project: Project, rows: Records) -> Mask:
    """The boxes that a person edited or reviewed."""
    return np.asarray(rows["held"] | project.is_reviewed(rows["frame"]))


def fit_round_edits(project: Project, new: Records) -> Records:
    """The rows of `new` that are to stand beside the fixed ones, under identities that agree with them.

    A new box that coincides with a fixed one is an anchor, and lends that identity along its new track.
    """
    old, new = project.board.rows(), by_track(new)
    fixed = np.append(fixed_rows(project, old), False)
    twins = matches(new, old)
    old_ids, anchored = np.append(old["id"], -1)[twins], fixed[twins]
    unwanted = twins < 0
    unwanted[unwanted] = matches(new[unwanted], project.discarded()) >= 0
    free = ~anchored & ~unwanted & ~project.is_reviewed(new["frame"])

    anchor, distance = _nearest_anchors(new, anchored)
    ids = np.where(anchor >= 0, old_ids[anchor], -1)
    taken = old[fixed[:-1]]
    ids[_outbid(new["frame"], ids, anchor, distance, free, taken)] = -1

    # What no anchor names falls into pieces: unbroken runs within a new track.
    loose = (ids < 0) & ~anchored
    pieces = np.cumsum((np.diff(new["id"], prepend=-1) != 0) | (np.diff(loose, prepend=False) & loose)) - 1
    mostly_unwanted = np.bincount(pieces, unwanted & loose) > np.bincount(pieces, loose) / 2
    free &= ~(loose & mostly_unwanted[pieces])
    loose &= free
    inheritable = np.where(np.isin(old_ids, taken["id"]), -1, old_ids)
    ids[loose] = _inherited(pieces[loose], inheritable[loose], project.board.next_id)

    rows = changed(new[free], id=ids[free])
    for identity, class_id in dict(old[old["classed"]][["id", "class_id"]].tolist()).items():
        own = rows["id"] == identity
        rows["class_id"][own], rows["classed"][own] = class_id, True
    return rows


def matches(rows: Records, others: Records) -> Integers:
    """For each row, the one of `others` that shows the same thing in its frame, or -1."""
    order, other_order = (each["frame"].argsort(kind="stable") for each in (rows, others))
    cells = Overlaps.between(to_detections(rows.take(order)), to_detections(others.take(other_order)))
    found = np.empty(len(rows), np.int64)
    found[order] = np.append(other_order, -1)[
        assigned_columns(cells.starts, cells.columns, cells.close_enough(), len(others))
    ]
    return found


def differences(old: Records, new: Records) -> dict[str, object]:
    """What tracking again changed, for the person to look at."""
    old, new = by_track(old), by_track(new)
    twins = matches(new, old)
    kept = np.flatnonzero(twins >= 0)
    pairs = changed(new[kept], serial=old["id"][twins[kept]])  # The serial number carries the old identity.
    links = []
    for same, other, verb in (("id", "serial", "joined"), ("serial", "id", "parted")):
        ordered = pairs[np.lexsort((pairs["frame"], pairs[same]))]
        steps = np.flatnonzero((np.diff(ordered[same]) == 0) & (np.diff(ordered[other]) != 0))
        for before, after in zip(ordered[steps], ordered[steps + 1], strict=True):
            text = f"{before[other]} and {after[other]} {verb}"
            links.append({"frame": int(after["frame"]), "track": int(after["id"]), "text": text, "verb": verb})
    return {
        "links": sorted(links, key=lambda link: link["frame"])[:500],  # type: ignore[arg-type,return-value]
        "counts": {"added": len(new) - len(kept), "removed": len(old) - len(kept), "joined": 0, "parted": 0}
        | Counter(str(link["verb"]) for link in links),
    }


def _nearest_anchors(rows: Records, anchored: Mask) -> tuple[Integers, Integers]:
    """For each row, the nearest anchor in its track, or -1, and how many frames the row lies after that."""
    places = np.arange(len(rows))
    before = np.maximum.accumulate(np.where(anchored, places, 0))
    after = np.minimum.accumulate(np.where(anchored, places, len(rows) - 1)[::-1])[::-1]
    sides = np.stack([before, after])
    usable = anchored[sides] & (rows["id"][sides] == rows["id"])
    nearest = sides[np.where(usable, np.abs(rows["frame"][sides] - rows["frame"]), _FAR).argmin(0), places]
    return np.where(usable.any(0), nearest, -1), rows["frame"] - rows["frame"][nearest]


def _outbid(frames: Integers, ids: Integers, anchor: Integers, offset: Integers, free: Mask, taken: Records) -> Mask:
    """Where two boxes of a frame claim one identity, the one further from its anchor loses it from there outwards."""
    claims, distance = np.flatnonzero(free & (ids >= 0)), np.abs(offset)
    keys = np.array([np.append(taken[name], values[claims]) for name, values in (("frame", frames), ("id", ids))])
    order = np.lexsort((np.append(np.zeros(len(taken)), distance[claims]), *keys))
    losers = claims[order[1:][(np.diff(keys[:, order]) == 0).all(0)] - len(taken)]
    arms, reach = 2 * anchor + (offset > 0), np.full(2 * len(frames) + 2, _FAR)
    np.minimum.at(reach, arms[losers], distance[losers])
    return np.asarray(distance >= reach[arms])


def _inherited(pieces: Integers, old_ids: Integers, next_id: int) -> Integers:
    """Each piece keeps the old identity that it shares most boxes with, unless another piece has a better claim."""
    numbers, pieces = np.unique(pieces, return_inverse=True)
    known, columns = np.unique(old_ids, return_inverse=True)
    cells, votes = np.unique((pieces * len(known) + columns)[old_ids >= 0], return_counts=True)
    rows, columns = np.divmod(cells, max(len(known), 1))
    chosen = assigned_columns(run_starts(rows, len(numbers)), columns, votes.astype(float), len(known))
    return np.asarray(np.where(chosen >= 0, np.append(known, -1)[chosen], next_id + np.cumsum(chosen < 0) - 1)[pieces])
