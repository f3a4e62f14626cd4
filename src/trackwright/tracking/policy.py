"""The tracker's decisions: each is a hand-set rule plus a learned correction.

A model of zeros therefore tracks by geometry alone, and a trained one stays near geometry on strange input.
"""

import numpy as np

from trackwright.core.arrays import Record
from trackwright.core.compiled import fast
from trackwright.tracking.features import AXES, LINK_FEATURES, TRACK_FEATURES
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
        ("link", _network(LINK_FEATURES, 32, 32, 1)),
        ("seen", _network(TRACK_FEATURES, 32, 32, BOX_OUTPUTS)),
        ("hidden", _network(TRACK_FEATURES, 32, 32, BOX_OUTPUTS)),
        ("join", _network(JOIN_FEATURES, 64, 64, 1)),
        ("shown", _network(BOX_FEATURES, 64, 32, BOX_OUTPUTS)),
        ("filled", _network(BOX_FEATURES, 64, 32, BOX_OUTPUTS)),
    ]
)
"""Three networks for online tracking, and three for rewind."""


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

_SURE_SCORE, _SURE_LEAD = 5.0, 3.0
_HOPELESS = -6.0
_ACTIVE_HANDICAP = 0.7
"""In log odds. A wrong link to an Active track takes a box from an identity, and a missed one costs little."""
LEAST_BIRTH, LEAST_GUESS, LEAST_SHOWN = 0.3, -0.2, 0.3
"""The log odds needed to give an identity, to show a box that was not detected, and with hindsight one that was."""
LEAST_JOIN = 0.5
"""Likewise to join two chains: a wrong join costs a little more than a missed one."""
_LEAST_WOBBLE = 0.005
LEAST_KEEP = -4.0
"""A lost track ends when the log odds that its object is still there fall below this."""


@fast
def is_sure(track: Record, sighting: Record) -> bool:
    """Whether a track's best pair is so far ahead of its rivals that no network need look."""
    established = track.misses == 0 and track.hits >= 3 and track.best >= max(sighting.best, _SURE_SCORE)
    return bool(established and track.best - max(track.second, sighting.second) > _SURE_LEAD)


@fast
def is_hopeless(pair: Record, track: Record, sighting: Record) -> bool:
    """Whether a pair is so poor, or so far behind a rival, that no network need look."""
    return bool(2 * pair.score - max(track.best, sighting.best) + 6 * pair.look < _HOPELESS)


@fast
def judge_link(policy: Record, contest: Record, geometric_score: float) -> float:
    """The log odds of a link, against leaving both sides unmatched."""
    features = contest.features
    contest.prior = geometric_score / 2 + 2 * features.look + 2 * (features.quality.strength - 0.8)
    contest.logit = contest.prior + evaluate(policy.link, features)[0]
    return float(contest.logit if features.believed else contest.logit - _ACTIVE_HANDICAP)


@fast
def judge_track(policy: Record, verdict: Record, scene: Record) -> tuple[Quad, float]:
    """Set the log odds of reporting a track. Returns its refined box, and the log odds of keeping it."""
    features = verdict.features
    if verdict.seen:
        usual, now = features.history.usual, features.quality
        verdict.prior = 2 * (usual.level + usual.strength + now.level + now.strength) - 2 - features.history.novelty
        outputs = evaluate(policy.seen, features)
    else:
        verdict.prior = -1.0 - features.history.unseen
        outputs = evaluate(policy.hidden, features)
    return conclude(verdict, outputs, scene), outputs[KEEP]


@fast
def conclude(verdict: Record, outputs: tuple[float, ...], scene: Record) -> Quad:
    """Set a verdict's logit, and return its box: pulled toward two other estimates of it, and nudged."""
    verdict.logit = verdict.prior + outputs[REPORT]
    x, y, width, height = quad(verdict.shape)
    if verdict.seen and scene.wobble < _LEAST_WOBBLE:  # Boxes that have shown no noise are taken at their word.
        if scene.n_links and verdict.features.quality.strength > 0.8:
            verdict.logit = max(verdict.logit, 2.0)
        return x, y, width, height
    return (
        x + width * _move(verdict, outputs, X),
        y + height * _move(verdict, outputs, Y),
        width * max(1 + _move(verdict, outputs, WIDTH), 0.2),
        height * max(1 + _move(verdict, outputs, HEIGHT), 0.2),
    )


@fast
def _move(verdict: Record, outputs: tuple[float, ...], axis: int) -> float:
    first = outputs[FIRST_PULL + axis] * verdict.first_offset[axis]
    second = (USUAL_PULL + outputs[SECOND_PULL + axis]) * verdict.second_offset[axis]
    return float(first + second + NUDGE_UNIT * outputs[NUDGE + axis])
