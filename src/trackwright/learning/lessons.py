"""What a network was asked during a roll-out, beside what it should have answered."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers, Mask, Records
from trackwright.core.compiled import compiled
from trackwright.learning.events import FALSE, UNKNOWN, Event, Ledger, Presence, events, true_association
from trackwright.learning.recording import Recording
from trackwright.tracking.perceptron import Values

Lesson = dict[str, np.ndarray]
"""Parallel arrays. All have `features`, `prior`, `event` and `batch`, whose equal values must be learned together.

Links add `truth` (the cell of G), `row`, `column` and `column_event`. Boxes add `first_offset`, `second_offset`,
`alignment`, `showing` (the event, where it can teach what to show), `fate` (the event in the long run) and
 `true_box`, which is in units of the judged box, about its centre.
"""

_LINK_IOU, _BOX_IOU = 0.45, 0.3
"""A poorly placed box still belongs to its object: HOTA credits it, and the refined box may be good."""
_VOTES = 5
"""A track keeps its true identity through this many boxes of another, since a box on two objects flickers."""
_CLAIM_SECONDS = 1.0


class _Past(NamedTuple):
    """For the track that ends at each detection."""

    identity: Integers
    """Its last true identity."""
    standing: Integers
    """Its boxes of that identity."""
    hits: Integers


class Marker:
    """Marks roll-outs on a clip. `previous` always gives each detection's predecessor in its track, or -1."""

    def __init__(self, clip: Recording) -> None:
        self.clip, self.truth, self.frames = clip, clip.counted_truth(), clip.boxes.frame
        self.unknown = clip.unknown(clip.boxes)
        self.ledger = Ledger(self.truth, clip.boxes, self.unknown, _LINK_IOU)

    def links(self, contests: Records, previous: Integers) -> Lesson:
        """Contests between a track, given by its last detection, and a detection of the frame."""
        past, tail, head = self._past(previous), contests["previous"], contests["detection"]
        target, found, frame = past.identity[tail], self.ledger.identities[head], self.frames[head]
        # Of several tracks with one object's identity, the one with most to lose should have it.
        claim = past.standing[tail] * np.exp((self.frames[tail] - frame) / self.clip.fps / _CLAIM_SECONDS)
        truth = _strongest(true_association(target, found), claim, head)
        presence, rows = self.ledger.presence(target, frame), tail * (self.clip.length + 1) + frame
        return self._link_lesson(contests, target, found, presence, {"truth": truth, "row": rows, "batch": frame})

    def joins(self, joins: Records, previous: Integers) -> Lesson:
        """Contests between the end of one chain and the start of another."""
        tail, head = joins["previous"], joins["detection"]
        target, found = self._past(previous).identity[tail], self._future(previous).identity[head]
        nearness = 1 / (self.frames[head] - self.frames[tail])
        truth = _strongest(true_association(target, found), nearness, tail)
        truth = _strongest(truth, nearness, head)
        continued = np.where(np.isin(tail, tail[truth]), Presence.DETECTED, Presence.ABSENT)
        return self._link_lesson(joins, target, found, continued, {"truth": truth, "row": tail, "batch": 0 * tail})

    def _link_lesson(
        self, contests: Records, target: Integers, found: Integers, now: Integers, answers: Lesson
    ) -> Lesson:
        """`now` is the presence of each target's object."""
        tail, head, truth = contests["previous"], contests["detection"], answers["truth"]
        before = np.where(np.isin(head, head[truth]), Presence.DETECTED, Presence.ABSENT)
        answers = answers | {
            "truth": truth.astype(np.float32),
            "event": events(np.maximum(target, FALSE), Presence.DETECTED, now),
            "column_event": events(np.maximum(found, FALSE), before, Presence.DETECTED),
            "column": head,
        }
        # A box without a label is still not the object that is labelled elsewhere in its frame.
        not_target = (found != UNKNOWN) | (self.ledger.find(target, self.frames[head]) >= 0)
        not_found = (target != UNKNOWN) | (self.ledger.find(found, self.frames[tail]) >= 0)
        # Whether false boxes follow each other is no matter: a track of them is easily told and never shown.
        return _lesson(contests, answers, (target >= 0) & not_target | (found >= 0) & not_found)

    def boxes(self, verdicts: Records, frames: Integers, previous: Integers, hindsight: bool = False) -> Lesson:
        """Verdicts on tracks' boxes in `frames`: on a detection if `seen`, or else on a guess."""
        detection, seen, past = verdicts["detection"], verdicts["seen"], self._past(previous)
        hits, guessed = past.hits, past.identity[detection]
        if hindsight:  # A guess lies after its `previous` detection, or before its `detection`.
            future, before = self._future(previous), verdicts["previous"]
            nearer_before = abs(frames - self.frames[before]) <= abs(self.frames[detection] - frames)
            follows = nearer_before & (self.frames[before] < frames)
            hits, guessed = hits + future.hits, np.where(follows, past.identity[before], future.identity[detection])
        # Of two detections of one object, the one that an established track took should be shown.
        ledger = Ledger(self.truth, self.clip.boxes, self.unknown, _BOX_IOU, 1 + np.minimum(hits, 20) / 10)
        identity = np.where(seen, ledger.identities[detection], guessed)
        presence, rows = ledger.presence(identity, frames), ledger.find(identity, frames)
        # A guess at an object that another track shows is one box too many.
        freshness = 1 / (1 + abs(frames - self.frames[detection])) + (verdicts["previous"] != detection)
        needed = _strongest(~seen & (presence == Presence.UNDETECTED), freshness, rows + 1)
        event = events(np.where(seen | needed | (rows < 0), identity, FALSE), Presence.DETECTED, presence)

        last_frames = np.zeros(self.truth.id.max(initial=0) + 1 - UNKNOWN, np.int64)
        last_frames[self.truth.id] = self.truth.frame
        to_come = np.where(last_frames[identity] >= frames, Presence.UNDETECTED, Presence.ABSENT)
        complete = self.clip.complete[frames]
        centre, size = np.tile(verdicts["shape"][:, :2], 2), np.tile(verdicts["shape"][:, 2:], 2)
        answers = {
            "event": event,
            "alignment": self._alignment(previous, ledger.identities, detection, identity),
            # Where labels are incomplete only true boxes are known, which would teach it to show everything.
            "showing": np.where(complete, event, Event.IGNORED),
            "fate": np.where(complete, events(identity, Presence.DETECTED, to_come), Event.IGNORED),
            "true_box": ((np.vstack([self.truth.box, (0, 0, 1, 1)])[rows] - centre) / size).astype(np.float32),
            "first_offset": verdicts["first_offset"],
            "second_offset": verdicts["second_offset"],
            "batch": np.arange(len(frames)),
            "seen": seen,
        }
        return _lesson(verdicts, answers, (event != Event.IGNORED) & ((rows >= 0) | complete))

    def _alignment(self, previous: Integers, identities: Integers, detections: Integers, objects: Integers) -> Floats:
        """HOTA's association score between each detection's whole track and an object."""
        tracks, n_objects = _first_detections(previous), self.truth.id.max(initial=0) + 1 - UNKNOWN
        pairs, counts = np.unique(tracks * n_objects + identities - UNKNOWN, return_counts=True)
        asked = tracks[detections] * n_objects + objects - UNKNOWN
        places = np.searchsorted(pairs, asked).clip(max=len(pairs) - 1)
        shared = counts[places] * (pairs[places] == asked) * (objects >= 0)
        detected = np.bincount(identities - UNKNOWN, minlength=n_objects)[objects - UNKNOWN]
        known = np.bincount(tracks, identities != UNKNOWN)[tracks[detections]]
        return np.asarray(shared / np.maximum(detected + known - shared, 1), np.float32)

    def _past(self, previous: Integers) -> _Past:
        return _Past(*_trace(previous, self.ledger.identities))

    def _future(self, previous: Integers) -> _Past:
        """Likewise with time reversed, for the track that starts at each detection."""
        linked, later = np.flatnonzero(previous >= 0), np.full(len(previous), -1)
        later[len(previous) - 1 - previous[linked]] = len(previous) - 1 - linked
        return _Past(*(values[::-1] for values in _trace(later, self.ledger.identities[::-1].copy())))


def _strongest(candidates: Mask, claims: Floats, groups: Integers) -> Mask:
    """The candidates with the best claim in their group."""
    best = np.zeros(groups.max(initial=0) + 1)
    np.maximum.at(best, groups[candidates], claims[candidates])
    return np.asarray(candidates & (claims == best[groups]))


def _lesson(asked: Records, answers: Lesson, kept: Mask) -> Lesson:
    width = asked.dtype["features"].itemsize // 4
    features = asked.view(np.float32).reshape(len(asked), asked.itemsize // 4)[:, :width]
    return take(answers | {"features": features, "prior": asked["prior"]}, kept)


def is_present(event: Values) -> Values:
    present: Values = (event == Event.SUCCESS) | (event == Event.MISSING)
    return present


def worth_of_showing(iou: Values, alignment: Values) -> Values:
    """What showing a box does for HOTA, from 0 to 1.

    It counts at about the share `iou` of the thresholds, and then only as far as its track is aligned with its object.
    """
    fit: Values = (iou * 1.1).clip(max=1)
    use: Values = (alignment * 4 + 0.3).clip(max=1)
    worth: Values = (fit * use).clip(min=1e-3)
    return worth


def batches(lesson: Lesson, size: int, rng: np.random.Generator) -> Iterator[Lesson]:
    """Endless random batches of about `size` samples."""
    while True:
        keys = rng.permutation(lesson["batch"].max() + 1)[lesson["batch"]]
        order = np.argsort(keys, kind="stable")
        cuts = np.unique(np.searchsorted(keys[order], keys[order[size : 1 - size : size]]))
        yield from (take(lesson, rows) for rows in np.split(order, cuts) if len(rows))


def take(lesson: Lesson, rows: np.ndarray | slice) -> Lesson:
    return {name: values[rows] for name, values in lesson.items()}


def join(lessons: list[Lesson]) -> Lesson:
    """One lesson, in which the rows, columns and batches of its parts stay apart."""
    joined = {name: np.concatenate([lesson[name] for lesson in lessons]) for name in lessons[0]}
    for name in {"row", "column", "batch"} & set(joined):
        starts = np.cumsum([0, *(lesson[name].max(initial=0) + 1 for lesson in lessons[:-1])])
        joined[name] += np.repeat(starts, [len(lesson[name]) for lesson in lessons])
    return joined


def _first_detections(previous: Integers) -> Integers:
    first = np.where(previous < 0, np.arange(len(previous)), previous)
    while (first != first[first]).any():
        first = first[first]
    return first


@compiled
def _trace(previous: Integers, identities: Integers) -> tuple[Integers, Integers, Integers]:
    """The fields of `_Past`. A track that has since taken as many false boxes as true ones has no identity."""
    owners, standing = identities.copy(), np.ones(len(previous), np.int64)
    hits, votes = standing.copy(), standing.copy()
    for here in range(len(previous)):
        before = previous[here]
        if before < 0:
            continue
        hits[here] = hits[before] + 1
        if identities[here] == owners[before]:
            standing[here], votes[here] = standing[before] + 1, min(votes[before] + 1, _VOTES)
        elif owners[before] >= 0 and identities[here] < 0 and standing[before] > 1:
            owners[here], standing[here], votes[here] = owners[before], standing[before] - 1, votes[before]
        elif owners[before] >= 0 and identities[here] >= 0 and votes[before] > 1:
            owners[here], standing[here], votes[here] = owners[before], standing[before], votes[before] - 1
    return owners, standing, hits
