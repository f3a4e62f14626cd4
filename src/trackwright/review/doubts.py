"""The queue of doubts: the suspects that still stand after the edits so far, each with its fix."""

from typing import Any

import numpy as np

from trackwright.core.arrays import Records
from trackwright.review.edits import SEEN_SECONDS
from trackwright.review.project import Project
from trackwright.review.rows import between

SUSPECT = np.dtype(
    [
        ("boxes", "i8", 2),  # serial numbers: the box before, and the box after
        ("frames", "i8", 2),
        ("kind", "i8"),  # in KINDS
        ("join", "?"),  # whether the two boxes are thought to show one object, though the tracks say otherwise
        ("probability", "f8"),  # that there is a mistake here
        ("priority", "f8"),
    ]
)
_HEADINGS = {
    "link": "Weak link",
    "passes": "Forward and backward disagree",
    "crossing": "Tracks cross",
    "jump": "Sudden jump",
    "end": "Ends in mid-scene",
    "start": "Starts in mid-scene",
    "duplicate": "Duplicate",
    "stray": "Short track",
    "return": "Leaves and comes back",
}
KINDS = tuple(_HEADINGS)
_CROP_SECONDS = 2.0
"""A doubt's pictures are taken up to this long before and after it."""


def still_open(project: Project, suspects: Records) -> Records:
    """Those that no edit has mended, and that were neither rejected nor reviewed."""
    owners = project.board.owners[suspects["boxes"]]
    standing = (owners >= 0).all(1) & ((owners[:, 0] != owners[:, 1]) == suspects["join"])
    standing &= ~project.is_reviewed(suspects["frames"]).all(1)
    # A short track that has been merged into another is no longer a stray.
    for place in np.flatnonzero(standing & (suspects["kind"] == KINDS.index("stray"))):
        frames = project.board.tracks[owners[place, 0]]["frame"]
        standing[place] = frames[-1] - frames[0] <= np.ptp(suspects["frames"][place]) + SEEN_SECONDS * project.fps
    if rejected := [project.log[number].notes["rejected"] for number in project.noted_at("rejected")]:
        standing &= ~np.isin(suspects["boxes"] @ (1 << 31, 1), np.array(rejected) @ (1 << 31, 1))
    return suspects[standing]


def describe(project: Project, suspect: Records) -> dict[str, Any]:
    """A doubt that stands, as the page shows it."""
    one, other = project.board.owners[suspect["boxes"]].tolist()
    kind, (before, after) = KINDS[suspect["kind"]], sorted(suspect["frames"].tolist())
    tracks = project.board.track(one), project.board.track(other)
    proposal, fix = _fix(kind, *tracks, before, after, SEEN_SECONDS * project.fps)
    reach = max(_CROP_SECONDS * project.fps, 3)
    return {
        "name": suspect["boxes"].tolist(),
        "heading": _HEADINGS[kind],
        "probability": float(suspect["probability"]),
        "spots": [[one, before], [other, after]],
        "proposal": proposal,
        "fix": fix,
        "crops": [_crops(tracks[0], before, -reach), _crops(tracks[1], after, reach)],
    }


def _fix(kind: str, early: Records, late: Records, before: int, after: int, slack: float) -> tuple[str, dict[str, Any]]:
    one, other = int(early["id"][0]), int(late["id"][0])
    if kind == "stray":
        return f"Delete track {one}", {"action": "delete", "track": one, "frame": before, "extent": "track"}
    if one == other:
        return f"Split {one} at frame {after}", {"action": "split", "track": one, "frame": after}
    ends = not ((early["frame"] >= after + slack) & ~early["filled"]).any()
    starts = not ((late["frame"] <= before - slack) & ~late["filled"]).any()
    if kind == "duplicate" or (ends and starts):
        keep = one if kind == "duplicate" and len(early) > len(late) else other
        return f"Merge {one} and {other}", {"action": "merge", "track": one, "other": other, "keep": keep}
    # Boxes that only bridge the way to the second box go with it.
    seen = late["frame"][(late["frame"] < after) & ~late["filled"]]
    frame = int(max(seen.max(initial=0), (before + after) // 2)) + 1
    return f"Swap {one} and {other} from frame {frame}", {
        "action": "swap",
        "track": one,
        "other": other,
        "frame": frame,
    }


def _crops(rows: Records, frame: int, reach: float) -> list[dict[str, Any]]:
    """The box in `frame`, and the surest detection early and late in the next `reach` frames, which may be negative."""
    rows = between(rows, frame - abs(reach), frame + abs(reach))
    shares = (rows["frame"] - frame) / reach
    places = {int(np.abs(shares).argmin())}
    for start, stop in (0.1, 0.4), (0.6, 1.0):
        if len(inside := np.flatnonzero((shares > start) & (shares <= stop) & ~rows["filled"])):
            places.add(inside[rows["score"][inside].argmax()])
    return [{"frame": int(row["frame"]), "box": row["box"].tolist()} for row in rows[sorted(places)]]
