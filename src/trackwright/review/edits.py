"""What a person can do to the tracks. Each edit reads the project and returns the change, without making it."""

from collections.abc import Callable
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, ValidationError, validate_call

from trackwright.core.arrays import Integers, Records
from trackwright.core.errors import InputError
from trackwright.io.limits import MAX_FRAME
from trackwright.review.board import Change
from trackwright.review.keyframes import bridge, filled_like, pulled
from trackwright.review.project import Project
from trackwright.review.rows import NO_ROWS, between, changed, joined, new_rows

Frame = Annotated[int, Field(ge=1, le=MAX_FRAME)]
Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]
Corners = tuple[Coordinate, Coordinate, Coordinate, Coordinate]

SEEN_SECONDS = 0.5
"""A decision about a link holds the boxes this long before and after it."""
_FOLLOW_SECONDS = 3.0
_SAME_OBJECT_IOU = 0.75
_EDITS: dict[str, Callable[..., Change]] = {}


class OverlapError(InputError):
    """Both tracks of a merge have a box in `frames`."""

    def __init__(self, frames: Integers) -> None:
        span = f"frame {frames[0]}" if len(frames) == 1 else f"{len(frames)} frames, from {frames[0]} to {frames[-1]}"
        super().__init__(f"Both tracks have a box in {span}.")
        self.frames = frames


def plan(project: Project, action: str, arguments: dict[str, Any]) -> Change:
    """The edit called `action`, with its arguments checked."""
    if action not in _EDITS:
        raise InputError(f"There is no edit {action!r}.")
    try:
        return _EDITS[action](project, **arguments)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{action}: {fault['loc'][0]}: {fault['msg']}") from None


def _edit(function: Callable[..., Change]) -> Callable[..., Change]:
    _EDITS[function.__name__] = validate_call(config={"arbitrary_types_allowed": True})(function)
    return function


@_edit
def draw(project: Project, frame: Frame, box: Corners, class_id: int | None = None) -> Change:
    """Start a track. Its class is by default that of the newest one."""
    board = project.board
    if class_id is None:
        class_id = board.tracks[max(board.tracks)]["class_id"][0] if board.tracks else min(project.class_names or [0])
    row = _keyframe(project, frame, box, id=board.next_id, class_id=class_id)
    return Change(f"Draw track {board.next_id}", added=row, select=board.next_id)


@_edit
def place(project: Project, track: int, frame: Frame, box: Corners) -> Change:
    """Make this the track's keyframe. Its neighbours follow; where it had no box, the way to it is filled."""
    rows = project.board.track(track)
    key, title = (
        _keyframe(project, frame, box, id=track, class_id=rows["class_id"][0]),
        f"Place {track} in frame {frame}",
    )
    if not len(current := between(rows, frame, frame)):
        before, after = _sides(rows, frame)
        return Change(title, added=joined([bridge(before[-1:], key), key, bridge(key, after[:1])]))
    old, new = pulled(rows, frame, key["box"], project.fps)
    # A score of 0 marks ground truth to ignore, which moving it should not undo.
    new[new["frame"] == frame] = changed(key, serial=current["serial"], score=current["score"])
    return Change(title, old, new)


@_edit
def unkey(project: Project, track: int, frame: Frame) -> Change:
    """Take a keyframe away. Boxes that were interpolated on both sides of it are interpolated across."""
    rows = project.board.track(track)
    old, title = _boxes(rows, frame, frame), f"Remove the keyframe of {track} in frame {frame}"
    before, after = _sides(rows[~rows["filled"] & (rows["frame"] != frame)], frame)
    if len(before) and len(after):
        inside = between(rows, before["frame"][-1] + 1, after["frame"][0] - 1)
        if len(inside) > 1 and len(inside) == after["frame"][0] - before["frame"][-1] - 1:
            return Change(title, inside, changed(bridge(before[-1:], after[:1]), serial=inside["serial"]))
    return Change(title, old, changed(old, key=False))


@_edit
def fill(project: Project, track: int, frame: Frame) -> Change:
    """Interpolate through the gap at `frame`, or else through the nearest."""
    rows = project.board.track(track)
    gaps = np.flatnonzero(np.diff(rows["frame"]) > 1)
    if not len(gaps):
        raise InputError(f"Track {track} has no gap.")
    gap = gaps[np.maximum(rows["frame"][gaps] - frame, frame - rows["frame"][gaps + 1]).argmin()]
    ends, new = rows[gap : gap + 2], bridge(rows[gap : gap + 1], rows[gap + 1 : gap + 2])
    title = f"Fill {track} in frames {new['frame'][0]} to {new['frame'][-1]}"
    return Change(title, ends, joined([changed(ends, held=True), new]))


@_edit
def follow(project: Project, track: int, frame: Frame) -> Change:
    """Carry the track on from where it next stops, by optical flow, until it is lost or meets another box."""
    from trackwright.core.boxes import paired_iou
    from trackwright.vision.flow import follow_box

    if not (footage := project.source.footage):
        raise InputError("Following needs the video. Go on a few frames and drag the track's outline.")
    rows = project.board.track(track)
    ends = rows[np.diff(rows["frame"], append=-1) != 1]
    end = ends[min(ends["frame"].searchsorted(frame), len(ends) - 1)]
    start, box, boxes = int(end["frame"]), end["box"], []
    numbers = range(start, min(start + round(_FOLLOW_SECONDS * project.fps) + 2, len(footage) + 1))
    for number, (image, next_image) in enumerate(pairwise(map(footage.image, numbers)), start + 1):
        box = None if image is None or next_image is None else follow_box(image, box, next_image)
        present = project.board.window(number, number)
        if box is None or track in present["id"] or paired_iou(box, present["box"]).max(initial=0) > _SAME_OBJECT_IOU:
            break
        boxes.append(box)
    if not boxes:
        raise InputError(
            f"Track {track} cannot be followed beyond frame {start}. Go on a few frames and drag its outline."
        )
    new = filled_like(end, start + 1 + np.arange(len(boxes)), np.array(boxes))
    return Change(f"Follow {track} to frame {start + len(boxes)}", added=new)


@_edit
def merge(project: Project, track: int, other: int, keep: int | None = None) -> Change:
    """The track that starts first takes in the other. Where both have a box, that of `keep` stays."""
    early, late = sorted(_pair(project, track, other), key=lambda rows: rows["frame"][0])
    both, identity = joined([early, late]), int(early["id"][0])
    shared = np.intersect1d(early["frame"], late["frame"], assume_unique=True)
    if len(shared) and keep not in (track, other):
        raise OverlapError(shared)
    kept = both.compress(~np.isin(both["frame"], shared) | (both["id"] == keep))
    kept = kept.take(kept["frame"].argsort(kind="stable"))
    joints = np.flatnonzero(np.diff(kept["id"]))
    seams = np.concatenate([kept["frame"][joints], kept["frame"][joints + 1], shared[:1], shared[-1:]])
    new = _adopted(_held_near(project, kept, seams), early, identity)
    return Change(f"Merge {late['id'][0]} into {identity}", both, new, select=identity)


@_edit
def split(project: Project, track: int, frame: Frame) -> Change:
    """From `frame` on, the boxes become a new track."""
    before, after = _sides(project.board.track(track), frame)
    if not len(before) or not len(after):
        raise InputError(f"Track {track} needs boxes both before frame {frame} and from it on to be split there.")
    old, new = _cut(project, track, frame, project.board.next_id)
    return Change(f"Split {track} at frame {frame}", old, new, select=project.board.next_id)


@_edit
def swap(project: Project, track: int, other: int, frame: Frame) -> Change:
    """From `frame` on, the two tracks exchange their boxes."""
    if all(rows["frame"][-1] < frame for rows in _pair(project, track, other)):
        raise InputError(f"Both tracks end before frame {frame}.")
    old, new = zip(_cut(project, track, frame, other), _cut(project, other, frame, track), strict=True)
    return Change(f"Swap {track} and {other} from frame {frame}", joined(old), joined(new))


@_edit
def delete(project: Project, track: int, frame: Frame, extent: Literal["box", "onward", "track"]) -> Change:
    first, last, title = {
        "box": (frame, frame, f"Delete the box of {track} in frame {frame}"),
        "onward": (frame, MAX_FRAME, f"Delete {track} from frame {frame} on"),
        "track": (1, MAX_FRAME, f"Delete track {track}"),
    }[extent]
    return Change(title, _boxes(project.board.track(track), first, last))


@_edit
def classify(project: Project, track: int, name: Annotated[str, Field(max_length=200, pattern=r"\S")]) -> Change:
    """Give the track a class, by name or number. A name that is new becomes a class."""
    names, name, rows = project.class_names, name.strip(), project.board.track(track)
    known = [number for number, label in names.items() if label.casefold() == name.casefold()]
    if known or (name.isdecimal() and len(name) < 10):
        number = known[0] if known else int(name)
    else:
        number = 1 + max([*names, *(int(each["class_id"].max()) for each in project.board.tracks.values())])
        names[number] = name
    new = changed(rows, class_id=number, classed=True)
    new["held"][len(new) // 2] = True
    notes = {"class_names": {str(number): label for number, label in names.items()}}
    return Change(f"Change the class of {track} to {name}", rows, new, notes)


@_edit
def confirm(project: Project, doubt: tuple[int, int], spots: list[tuple[int, Frame]]) -> Change:
    """Reject a doubt: these tracks are right around these frames."""
    old, new = [], []
    for track in dict(spots):
        rows, frames = project.board.track(track), np.array([frame for own, frame in spots if own == track])
        held = _held_near(project, rows, frames)
        old.append(rows[held["held"] > rows["held"]])
        new.append(held[held["held"] > rows["held"]])
    title = f"Confirm {' and '.join(map(str, dict(spots)))}"
    return Change(title, joined(old), joined(new), {"rejected": list(doubt)})


@_edit
def mark(project: Project, first: Frame, last: Frame, reviewed: bool = True) -> Change:
    """Vouch for every box in these frames and for none being missing, or take that back."""
    first, last = sorted((min(first, project.length), min(last, project.length)))
    edges = np.unique([first, last + 1, *(edge for start, end in project.reviewed for edge in (start, end + 1))])
    inside = np.where((edges >= first) & (edges <= last), reviewed, project.is_reviewed(edges))
    ranges = edges[np.diff(inside, prepend=False)].reshape(-1, 2) - (0, 1)
    title = f"Mark frames {first} to {last} as {'reviewed' if reviewed else 'not reviewed'}"
    return Change(title, notes={"reviewed": ranges.tolist()})


def _boxes(rows: Records, first: int, last: int) -> Records:
    if not len(found := between(rows, first, last)):
        raise InputError(f"Track {rows['id'][0]} has no box in frame {first}{'' if first == last else ' or later'}.")
    return found


def _pair(project: Project, track: int, other: int) -> list[Records]:
    if track == other:
        raise InputError("Choose two different tracks.")
    return [project.board.track(track), project.board.track(other)]


def _sides(rows: Records, frame: int) -> tuple[Records, Records]:
    """The rows before `frame`, and the rest."""
    cut = rows["frame"].searchsorted(frame)
    return rows[:cut], rows[cut:]


def _cut(project: Project, track: int, frame: int, heir: int) -> tuple[Records, Records]:
    """Old and new rows for handing the track's boxes from `frame` on to `heir`."""
    rows = project.board.track(track)
    before, after = _sides(rows, frame)
    seams = np.concatenate([before["frame"][-1:], after["frame"][:1]])
    old = between(rows, seams[0] - SEEN_SECONDS * project.fps, MAX_FRAME)
    stays, goes = _sides(_held_near(project, old, seams), frame)
    return old, joined([stays, _adopted(goes, _sides(project.board.tracks.get(heir, NO_ROWS), frame)[0], heir)])


def _adopted(rows: Records, head: Records, identity: int) -> Records:
    """`rows` under the identity of `head`, and with its class."""
    rows = changed(rows, id=identity)
    if len(head) and not (rows["classed"].any() and not head["classed"][-1]):
        rows["class_id"], rows["classed"] = head["class_id"][-1], head["classed"][-1]
    return rows


def _held_near(project: Project, rows: Records, frames: Integers) -> Records:
    frames, reach = np.sort(frames), SEEN_SECONDS * project.fps
    near = frames.searchsorted(rows["frame"] - reach) < frames.searchsorted(rows["frame"] + reach, "right")
    return changed(rows, held=rows["held"] | near)


def _keyframe(project: Project, frame: int, box: Corners, **columns: Any) -> Records:
    if frame > project.length:
        raise InputError(f"The last frame is {project.length}.")
    if box[2] <= box[0] or box[3] <= box[1]:
        raise InputError("A box needs a width and a height.")
    return new_rows(1, frame=frame, box=box, key=True, held=True, **columns)
