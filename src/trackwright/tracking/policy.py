"""The tracker's decisions: each is a hand-set rule plus a learned correction.

A model of zeros therefore tracks by geometry alone, and a trained one stays near geometry on strange input.
"""

import numpy as np

from trackwright.core.arrays import Record
from trackwright.core.compiled import inner
from trackwright.tracking.features import AXES, LINK_FEATURES, TRACK_FEATURES, feature_record
from trackwright.tracking.geometry import Quad, quad
from trackwright.tracking.perceptron import evaluate, network_dtype
from trackwright.tracking.rewind.features import BOX_FEATURES, JOIN_FEATURES
from trackwright.tracking.state import FOUR, HEIGHT, WIDTH, X, Y, record

# The outputs of a network that judges a box. The last three are four each, one for every axis.
REPORT, KEEP, FIRST_PULL, SECOND_PULL, NUDGE = 0, 1, 4, 8, 12
BOX_OUTPUTS = 16
NUDGE_UNIT = 0.1
"""Box sizes for each unit of a NUDGE output."""
USUAL_PULL = 0.3


def _network(features: np.dtype, *widths: int) -> np.dtype:
    return network_dtype(features.itemsize // 4, *widths)


POLICY = np.dtype(
    [
        ("link", _network(LINK_FEATURES, 64, 32, 1)),
        ("seen", _network(TRACK_FEATURES, 32, 32, BOX_OUTPUTS)),
        ("hidden", _network(TRACK_FEATURES, 32, 32, BOX_OUTPUTS)),
        ("join", _network(JOIN_FEATURES, 64, 64, 1)),
        ("shown", _network(BOX_FEATURES, 64, 32, BOX_OUTPUTS)),
        ("filled", _network(BOX_FEATURES, 64, 32, BOX_OUTPUTS)),
        ("thresholds", feature_record("active_link tracked_link lost_link birth seen hidden join shown filled")),
    ]
)
"""Three networks for online tracking, three for rewind, and the log odds that each kind of decision needs."""


def _contest(features: np.dtype) -> np.dtype:
    """A link that a network judged, from the `previous` detection to a later one."""
    return record(features=features, prior="f4", logit="f4", previous="i8", detection="i8")


def _verdict(features: np.dtype) -> np.dtype:
    """A box that a network judged."""
    return record(
        features=features,
        prior="f4",
        logit="f4",
        shape=FOUR,  # before it is refined
        first_offset=AXES,  # where other estimates of the box lie, in box sizes
        second_offset=AXES,
        seen="?",
        detection="i8",  # if seen, its own; otherwise the nearest of its track
        previous="i8",  # the track's detection before, or -1
    )


CONTEST, VERDICT = _contest(LINK_FEATURES), _verdict(TRACK_FEATURES)
JOIN, BOX_VERDICT = _contest(JOIN_FEATURES), _verdict(BOX_FEATURES)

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
    thresholds = policy.thresholds
    if not features.believed:
        return float(contest.logit - thresholds.active_link)
    return float(contest.logit - (thresholds.lost_link if features.history.misses else thresholds.tracked_link))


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
