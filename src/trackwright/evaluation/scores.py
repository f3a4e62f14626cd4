"""`evaluate`, and what it returns."""

import logging
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.errors import InputError
from trackwright.evaluation import clear, hota, identity
from trackwright.evaluation.comparison import Comparison, Counts
from trackwright.evaluation.inputs import Input, pair_up
from trackwright.evaluation.protocols import choose_protocol

log = logging.getLogger(__name__)


class Applied(NamedTuple):
    """What the protocol did to one sequence."""

    protocol: str
    marked_rows: int
    """Rows of ground truth ignored because they are marked 0."""
    other_class_rows: int
    """Further rows ignored because they are not pedestrians."""
    excused_boxes: int
    """Results left out because they sit on distractors."""


@dataclass
class Scores:
    """Figures under TrackEval's field names, with ratios in percent."""

    combined: dict[str, float]
    sequences: dict[str, dict[str, float]] = field(repr=False)
    applied: dict[str, Applied] = field(repr=False)
    curves: dict[str, Floats] = field(repr=False, compare=False)
    """The combined figures of the HOTA family at each threshold of IoU, from 0.05 to 0.95."""
    matches: dict[str, clear.Matches] = field(repr=False, compare=False)
    footage: dict[str, Path | None] = field(repr=False, compare=False)

    @cached_property
    def errors(self) -> list[clear.Error]:
        """Every miss, false positive, switch and fragment, by sequence and frame."""
        by_sequence = (matches.errors(name) for name, matches in self.matches.items())
        return [error for errors in by_sequence for error in sorted(errors, key=lambda error: error.frame)]


def evaluate(truth: Input, tracks: Input, protocol: str | None = None) -> Scores:
    """Score `tracks` against `truth` by HOTA, CLEAR and Identity.

    Each is a table, a file, a folder, or a dict of tables or files by sequence name. `protocol` is MOT15, MOT16,
    MOT17 or MOT20; by default MOT17 for ground truth with MOTChallenge's classes, and MOT15 for any other.
    """
    counts: dict[str, Counts] = {}
    applied, matches, footage, mixed = {}, {}, {}, []
    for name, true, found, pixels in pair_up(truth, tracks):
        footage[name] = pixels
        rules = choose_protocol(true, protocol)
        comparison = Comparison(true, found, rules)
        matches[name] = clear.Matches(comparison)
        counts[name] = hota.count(comparison) | matches[name].count() | identity.count(comparison) | _sizes(comparison)
        marked = int((true.score == 0).sum())
        other_class = len(true) - marked - len(comparison.truth)
        applied[name] = Applied(rules.name, marked, other_class, len(found) - len(comparison.tracks))
        if protocol is None and len(classes := np.unique(true.class_id[rules.counted(true)])) > 1:
            mixed.append((name, len(classes)))
    if mixed:
        message = "%s: the ground truth has %d classes, scored as one%s. Protocol MOT17 scores class 1 alone."
        log.warning(message, *mixed[0], f", and likewise in {len(mixed) - 1} more" if mixed[1:] else "")
    if not any(sequence["GT_Dets"] for sequence in counts.values()):
        raise InputError(f"There is no ground truth to score against: {_why_empty(list(applied.values()))}.")
    total: Counts = {key: sum(sequence[key] for sequence in counts.values()) for key in next(iter(counts.values()))}
    sequences = {name: _score(sequence) for name, sequence in counts.items()}
    curves = {name: 100 * curve for name, curve in hota.curves(total).items()}
    return Scores(_score(total), sequences, applied, curves, matches, footage)


def _sizes(comparison: Comparison) -> Counts:
    truth, tracks = comparison.truth, comparison.tracks
    return {"Dets": len(tracks), "GT_Dets": len(truth), "IDs": len(tracks.ids), "GT_IDs": len(truth.ids)}


def _score(counts: Counts) -> dict[str, float]:
    sizes = {name: int(counts[name]) for name in ("Dets", "GT_Dets", "IDs", "GT_IDs")}
    return hota.score(counts) | clear.score(counts) | identity.score(counts) | sizes


def _why_empty(applied: list[Applied]) -> str:
    if any(sequence.other_class_rows for sequence in applied):
        return "this protocol scores class 1 alone, and no row that counts has it. Protocol MOT15 scores every class"
    if any(sequence.marked_rows for sequence in applied):
        return "every row has 0 in column 7 (the score), which means that it is ignored"
    return "it has no rows"
