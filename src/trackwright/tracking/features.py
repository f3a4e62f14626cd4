"""What the networks are told about a pair and about a track.

Nothing here names the scene: no image position, absolute size, aspect ratio or raw score.
"""

import math

import numpy as np

from trackwright.core.arrays import Record
from trackwright.core.compiled import fast
from trackwright.tracking.calibration import look_worth, proportions, turnover
from trackwright.tracking.gating import lead
from trackwright.tracking.geometry import contrast, difference, edge_nearness, overlap, pace, share_in_view, squared
from trackwright.tracking.lanes import Quad, four, quad, root, store
from trackwright.tracking.motion import forecasts
from trackwright.tracking.state import HEIGHT, QUALITY, WIDTH, X, Y


def feature_record(names: str, **groups: object) -> np.dtype:
    """A packed record of float32 values: one for each word of `names`, then the groups.

    A network reads eight features at a time, and is quickest when they come out even.
    """
    return np.dtype([(name, "f4") for name in names.split()] + list(groups.items()))


AXES = ("f4", 4)

HISTORY = feature_record(
    "unseen misses novelty age turnover hit_rate usual_fit unsteadiness slow_advantage speed spread "
    "in_view edge_x edge_y interval scene_error scene_miss_rate scene_return_rate scene_persistence maturity "
    "peak_level birth_excuse",
    usual=QUALITY,
)
"""A track and its footage."""

LINK_FEATURES = feature_record(
    "score row_lead column_lead iou slow_iou last_iou slow_distance quick_distance last_distance "
    "top_error bottom_error overshoot class_change last_covered "
    "look row_look_lead column_look_lead look_worth crowding believed",
    error=AXES,
    surprise=AXES,
    quality=QUALITY,
    history=HISTORY,
)

TRACK_FEATURES = feature_record(
    "link_score size aspect behind inside crowding seniority superiority",
    to_slow=AXES,
    to_quick=AXES,
    surprise=AXES,
    quality=QUALITY,
    history=HISTORY,
)


Footage = tuple[float, float, float]


@fast
def describe_footage(scene: Record) -> Footage:
    """The costly features that all of a frame's tracks share."""
    return turnover(scene), 3 * math.sqrt(scene.interval), scene.n_frames / (scene.n_frames + 5)


@fast
def describe_history(history: Record, track: Record, scene: Record, footage: Footage) -> None:
    shape = quad(track.predicted)
    roots = root(four(scene.time - track.last_time, track.misses, 4 / track.hits, track.last_time - track.first_time))
    history.unseen, history.misses, history.novelty, history.age = 2 * roots[0], roots[1], roots[2], roots[3]
    history.turnover, history.interval, history.maturity = footage
    history.hit_rate, history.usual_fit = track.hit_rate, track.usual_fit
    history.unsteadiness = contrast(track.quick.error + 0.01, scene.quick_error + 0.01)
    history.slow_advantage = contrast(track.quick.error + 0.01, track.slow.error + 0.01)
    history.speed = pace(quad(track.slow.velocity), shape)
    history.spread = 3 * (track.spread[X] + track.spread[Y])
    history.in_view = share_in_view(shape, scene)
    history.edge_x, history.edge_y = edge_nearness(shape, scene)
    history.scene_error = 10 * scene.quick_error
    history.scene_miss_rate, history.scene_return_rate = 20 * scene.miss_rate, 20 * scene.return_rate
    history.scene_persistence = scene.scores.mean_persistence
    history.peak_level, history.birth_excuse = track.peak_level, track.birth_excuse
    history.usual = track.usual


@fast
def describe_link(
    features: Record, pair: Record, track: Record, sighting: Record, scene: Record, footage: Footage
) -> None:
    shape, predicted, last = quad(sighting.shape), quad(track.predicted), quad(track.last_shape)
    slow, quick = forecasts(track, scene)
    spread, error = quad(track.spread), difference(shape, predicted)
    surprise = error / spread
    features.score = pair.score / 3
    features.row_lead = lead(pair.score, track.best, track.second) / 3
    features.column_lead = lead(pair.score, sighting.best, sighting.second) / 3
    features.iou = overlap(shape, predicted)
    features.slow_iou, features.last_iou = overlap(shape, slow), overlap(shape, last)
    features.slow_distance = _distance(shape, slow, spread)
    features.quick_distance = _distance(shape, quick, spread)
    features.last_distance = _distance(shape, last, spread)
    store(features.error, 4 * four(abs(error[X]), abs(error[Y]), error[WIDTH], error[HEIGHT]))
    store(features.surprise, abs(surprise))
    # A half-hidden object keeps one edge where it was.
    features.top_error = abs(error[Y] - error[HEIGHT] / 2) / spread[Y]
    features.bottom_error = abs(error[Y] + error[HEIGHT] / 2) / spread[Y]
    travel = difference(predicted, last) / spread
    along = surprise[X] * travel[X] + surprise[Y] * travel[Y]
    features.overshoot = along / math.sqrt(1 + travel[X] ** 2 + travel[Y] ** 2)
    features.crowding, features.believed = sighting.crowding, track.id > 0
    features.class_change = sighting.class_id != track.class_id
    features.last_covered = track.last.covered
    features.look, features.look_worth = pair.look, look_worth(scene.looks)
    features.row_look_lead = lead(pair.look, track.best_look, track.second_look)
    features.column_look_lead = lead(pair.look, sighting.best_look, sighting.second_look)
    features.quality = sighting.quality
    describe_history(features.history, track, scene, footage)


@fast
def _distance(a: Quad, b: Quad, spread: Quad) -> float:
    return math.sqrt(squared(difference(a, b) / spread)) / 2


@fast
def describe_track(
    features: Record, track: Record, shape: Quad, to_slow: Quad, to_quick: Quad, scene: Record, footage: Footage
) -> None:
    """For a track whose box is `shape`, from where its filters differ by `to_slow` and `to_quick`."""
    features.link_score = track.link_score / 3
    features.size, features.aspect = proportions(shape, scene)
    store(features.to_slow, 10 * mirrored(to_slow))
    store(features.to_quick, 20 * mirrored(to_quick))
    store(features.surprise, abs(quad(track.innovation)) / quad(track.spread))
    features.quality = track.last
    describe_history(features.history, track, scene, footage)


@fast
def mirrored(offset: Quad) -> Quad:
    """Left and right are alike."""
    return four(abs(offset[X]), offset[Y], offset[WIDTH], offset[HEIGHT])
