"""Single errors gathered into incidents, and ranked by the number of boxes that each spoils."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from trackwright.core.arrays import Integers
from trackwright.evaluation.clear import Matches
from trackwright.evaluation.comparison import Side


class View(NamedTuple):
    """A moment that shows an incident, with the rows of the boxes concerned."""

    frame: int
    truth_row: int | None
    track_row: int | None


class Incident(NamedTuple):
    kind: Literal["miss", "false_positive", "switch"]
    damage: int
    """In boxes."""
    first_frame: int
    last_frame: int
    views: tuple[View, ...]
    """The middle of a run of errors, or the matches before and after a switch."""


def worst_incidents(matches: Matches, count: int) -> list[Incident]:
    """At most `count`: the worst of each kind, so that one kind cannot hide the others, and then the worst left."""
    kinds = (
        list(_runs("miss", matches.truth, matches.misses(), count)),
        list(_runs("false_positive", matches.tracks, matches.false_positives(), count)),
        list(_switches(matches, count)),
    )
    leading, others = ([incident for kind in kinds for incident in kind[part]] for part in (slice(1), slice(1, None)))
    return (by_damage(leading) + by_damage(others))[:count]


def by_damage(incidents: list[Incident]) -> list[Incident]:
    return sorted(incidents, key=lambda incident: -incident.damage)


def _runs(kind: Literal["miss", "false_positive"], side: Side, unmatched: Integers, count: int) -> Iterator[Incident]:
    """The longest stretches in which one identity's boxes go unmatched."""
    order = np.argsort(side.owner, kind="stable")
    places = np.flatnonzero(np.isin(order, unmatched, kind="table"))
    rows = order[places]
    starts = np.flatnonzero((np.diff(places, prepend=-2) > 1) | (np.diff(side.owner[rows], prepend=-1) != 0))
    lengths = np.diff(starts, append=len(rows))
    for run in _largest(lengths, count):
        stretch = rows[starts[run] : starts[run] + lengths[run]]
        row = int(stretch[len(stretch) // 2])
        first, middle, last = side.frame[[stretch[0], row, stretch[-1]]].tolist()
        view = View(middle, row, None) if kind == "miss" else View(middle, None, row)
        yield Incident(kind, len(stretch), first, last, (view,))


def _switches(matches: Matches, count: int) -> Iterator[Incident]:
    damage = _switch_damage(matches)
    for switch in _largest(damage, count):
        either_side = matches.switches[switch] - np.array([1, 0])
        rows, columns = matches.rows[either_side], matches.columns[either_side]
        before, after = map(View, matches.truth.frame[rows].tolist(), rows.tolist(), columns.tolist())
        yield Incident("switch", int(damage[switch]), after.frame, after.frame, (before, after))


def _switch_damage(matches: Matches) -> Integers:
    """An object's longest stretch on one track names its main track. Each stretch on another is blamed on the switch
    that parts it from the longest, and every switch costs at least its own box."""
    objects, tracks = matches.truth.owner[matches.rows], matches.tracks.owner[matches.columns]
    starts = np.union1d(matches.switches, np.flatnonzero(np.diff(objects, prepend=-1)))
    lengths, objects, tracks = np.diff(starts, append=len(objects)), objects[starts], tracks[starts]
    longest = np.lexsort((-lengths, objects))[np.searchsorted(objects, objects)]
    astray = lengths * (tracks != tracks[longest])
    after = np.searchsorted(starts, matches.switches)
    damage: Integers = np.maximum(astray[after - (after <= longest[after])], 1)
    return damage


def _largest(values: Integers, count: int) -> Integers:
    return np.argsort(-values, kind="stable")[:count]
