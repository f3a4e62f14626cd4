"""The tracker's decisions: each is a hand-set rule plus a learned correction.

A model of zeros therefore tracks by geometry alone, and a trained one stays near geometry on strange input.
"""

import numpy as np

from trackwright.core.arrays import Record
from trackwright.core.compiled import inner
from trackwright.tracking.features import AXES, LINK_FEATURES, TRACK_FEATURES
from trackwright.tracking.geometry import Quad, quad
from trackwright.tracking.perceptron import evaluate, network_dtype
from trackwright.tracking.state import FOUR, HEIGHT, WIDTH, X, Y, record

# The outputs of a network that judges a box. The last three are four each, one for every axis.
REPORT, KEEP, FIRST_PULL, SECOND_PULL, NUDGE = 0, 1, 4, 8, 12
BOX_OUTPUTS = 16
NUDGE_UNIT = 0.1
"""Box sizes for each unit of a NUDGE output."""
USUAL_PULL = 0.3

POLICY = np.dtype(
    [
        ("link", network_dtype(LINK_FEATURES.itemsize // 4, 64, 32, 1)),
        ("seen", network_dtype(TRACK_FEATURES.itemsize // 4, 32, 32, BOX_OUTPUTS)),
        ("hidden", network_dtype(TRACK_FEATURES.itemsize // 4, 32, 32, BOX_OUTPUTS)),
    ]
)

CONTEST = record(features=LINK_FEATURES, prior="f4", logit="f4", previous="i8", detection="i8")
"""A link that the network judged: from a track's last detection to one of this frame."""

VERDICT = record(
    features=TRACK_FEATURES,
    prior="f4",
    logit="f4",
    shape=FOUR,  # before it is refined
    first_offset=AXES,  # where other estimates of the box lie, in box sizes
    second_offset=AXES,
    detection="i8",  # the track's latest
    previous="i8",  # the one before, or -1
    link_score="f4",
    seen="?",
)
"""A track's box that a network judged."""

_SURE_SCORE, _SURE_LEAD = 6.0, 4.0
LEAST_KEEP = -4.0
"""A lost track ends when the log odds that its object is still there fall below this."""


@inner
def is_sure(track: Record, sighting: Record) -> bool:
    """Whether a track's best pair is so far ahead of its rivals that no network need look."""
    established = track.misses == 0 and track.hits >= 3 and track.best >= max(sighting.best, _SURE_SCORE)
    return bool(established and track.best - max(track.second, sighting.second) > _SURE_LEAD)


@inner
def judge_link(policy: Record, contest: Record, geometric_score: float) -> float:
    """The log odds of a link, against leaving both sides unmatched."""
    features = contest.features
    contest.prior = geometric_score / 2 + 2 * features.look + 2 * (features.quality.level - 0.7)
    contest.logit = contest.prior + evaluate(policy.link, features)[0]
    return float(contest.logit)


@inner
def judge_track(policy: Record, verdict: Record) -> tuple[Quad, float]:
    """Set the log odds of reporting a track. Returns its refined box, and the log odds of keeping it."""
    features = verdict.features
    if verdict.seen:
        verdict.prior = 4 * (features.history.usual.level + features.quality.level) - 1.5 - features.history.novelty
        outputs = evaluate(policy.seen, features)
    else:
        verdict.prior = -1.0 - features.history.unseen
        outputs = evaluate(policy.hidden, features)
    verdict.logit = verdict.prior + outputs[REPORT]
    return refine(verdict, outputs), outputs[KEEP]


@inner
def refine(verdict: Record, outputs: tuple[float, ...]) -> Quad:
    """Pull a box toward two other estimates of it, and nudge it."""
    x, y, width, height = quad(verdict.shape)
    return (
        x + width * _move(verdict, outputs, X),
        y + height * _move(verdict, outputs, Y),
        width * max(1 + _move(verdict, outputs, WIDTH), 0.2),
        height * max(1 + _move(verdict, outputs, HEIGHT), 0.2),
    )


@inner
def _move(verdict: Record, outputs: tuple[float, ...], axis: int) -> float:
    first = outputs[FIRST_PULL + axis] * verdict.first_offset[axis]
    second = (USUAL_PULL + outputs[SECOND_PULL + axis]) * verdict.second_offset[axis]
    return float(first + second + NUDGE_UNIT * outputs[NUDGE + axis])
