"""The tracker's decisions: each is a hand-set rule plus a learned correction.

A model of zeros therefore tracks by geometry alone, and a trained one stays near geometry on strange input.
"""

import numpy as np

from trackwright.core.arrays import Floats, Integers, Record, Records
from trackwright.core.compiled import fast
from trackwright.tracking.features import AXES, LINK_FEATURES, TRACK_FEATURES
from trackwright.tracking.geometry import sizes
from trackwright.tracking.lanes import Quad, four, quad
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
    established = (track.misses == 0) & (track.hits >= 3) & (track.best >= max(sighting.best, _SURE_SCORE))
    return bool(established & (track.best - max(track.second, sighting.second) > _SURE_LEAD))


@fast
def is_hopeless(pair: Record, track: Record, sighting: Record) -> bool:
    """Whether a pair is so poor, or so far behind a rival, that no network need look."""
    return bool(2 * pair.score - max(track.best, sighting.best) + 6 * pair.look < _HOPELESS)


@fast
def judge_link(contest: Record, geometric_score: float, outputs: Floats) -> float:
    """The log odds of a link, against leaving both sides unmatched."""
    features = contest.features
    contest.prior = geometric_score / 2 + 2 * features.look + 2 * (features.quality.strength - 0.8)
    contest.logit = contest.prior + outputs[0]
    return float(contest.logit - _ACTIVE_HANDICAP * (1 - features.believed))


@fast
def track_prior(verdict: Record) -> float:
    """The hand-set log odds of reporting a track."""
    history, now = verdict.features.history, verdict.features.quality
    if not verdict.seen:
        return float(-1.0 - history.unseen)
    return float(2 * (history.usual.level + history.usual.strength + now.level + now.strength) - 2 - history.novelty)


@fast
def ask_about_boxes(seen: Record, hidden: Record, verdicts: Records, order: Integers, outputs: Floats) -> None:
    """Set the outputs for each verdict, from the network for its kind. `order` is scratch."""
    n_seen = 0
    for place in range(len(verdicts)):
        order[n_seen] = order[len(verdicts) - 1 - (place - n_seen)] = place
        n_seen += verdicts[place].seen
    for network, start, stop in ((seen, 0, n_seen), (hidden, n_seen, len(verdicts))):
        evaluate(network, verdicts, order[start:stop], outputs)


@fast
def conclude(verdict: Record, outputs: Floats, scene: Record) -> Quad:
    """Set a verdict's logit, and return its box: pulled toward two other estimates of it, and nudged."""
    verdict.logit = verdict.prior + outputs[REPORT]
    shape = quad(verdict.shape)
    if scene.wobble < _LEAST_WOBBLE and verdict.seen:  # Boxes that have shown no noise are taken at their word.
        if scene.n_links and verdict.features.quality.strength > 0.8:
            verdict.logit = max(verdict.logit, 2.0)
        return shape
    first = quad(outputs[FIRST_PULL:]) * quad(verdict.first_offset)
    second = (USUAL_PULL + quad(outputs[SECOND_PULL:])) * quad(verdict.second_offset)
    move = first + second + NUDGE_UNIT * quad(outputs[NUDGE:])
    return shape + sizes(shape) * four(move[X], move[Y], max(move[WIDTH], -0.8), max(move[HEIGHT], -0.8))
