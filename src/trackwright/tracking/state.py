"""The records that the compiled step works on.

A `shape` is a box as centre x, centre y, width, height. Errors and speeds are in box sizes, so that nothing
depends on the image's scale, and times are in seconds.
"""

from enum import IntEnum

import numpy as np


class State(IntEnum):
    """The life cycle of a track."""

    ACTIVE = 0
    """Started by a detection, and not yet believed: it has no identity."""
    TRACKED = 1
    LOST = 2
    INACTIVE = 3
    """Ended for good."""


X, Y, WIDTH, HEIGHT = range(4)
SCORE_SAMPLES, SCORE_BINS, SCORE_EXTREMES = 640, 32, 5


def record(**fields: object) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


FOUR = ("f8", 4)

FILTER = record(shape=FOUR, velocity=FOUR, shape_variance="f8", covariance="f8", velocity_variance="f8", error="f8")
"""A constant-velocity Kalman filter at the time of its last detection. The four axes share one covariance."""

QUALITY = record(
    rank="f4",  # the fraction of this footage's scores that are no higher
    level="f4",  # the score's place between the lowest and the highest yet
    strength="f4",  # the score as a share of the highest yet
    persistence="f4",  # how well boxes of this rank have followed on from the frame before
    outdone="f4",  # the largest IoU with a box of higher score
    enclosed="f4",  # the largest share of the box inside one of higher score
    covered="f4",  # the largest share of it behind a box that stands lower in the image
)
"""What speaks for or against a detection, whatever the scale of its score."""

SIGHTING = record(
    shape=FOUR,
    score="f8",
    class_id="f8",
    index="i8",  # its row in the caller's array
    quality=QUALITY,
    neighbour="i8",  # the sighting that overlaps it most, or -1
    crowding="f8",  # their IoU
    best="f8",  # the two best geometric scores in its column
    second="f8",
    best_look="f8",  # likewise for appearance
    second_look="f8",
    track="i8",  # the track that took it, or -1
    fit="f8",  # its IoU with that track's prediction, if the track was seen a frame ago
)
"""A valid detection of the current frame."""

TRACK = record(
    state="i8",
    id="i8",  # 0 while Active
    class_id="f8",
    class_lead="i8",  # the votes by which that class is ahead
    slow=FILTER,
    quick=FILTER,
    last_shape=FOUR,
    last_score="f8",
    last_time="f8",
    last_detection="i8",  # counted over all the rows that the tracker was ever given
    first_time="f8",
    hits="i8",
    proof="i8",  # the hits, less a second one that may have been a coincidence
    misses="i8",  # frames since it was last seen
    hit_rate="f8",
    error=FOUR,  # the running absolute error of its predictions
    last=QUALITY,
    usual=QUALITY,
    usual_fit="f8",
    peak_level="f8",
    birth_excuse="f8",  # 1 for a start at the image's edge or in the first frame, 0 for one in mid-scene
    reported="i8",  # whether the last frame showed it
    # These belong to the current frame.
    predicted=FOUR,
    spread=FOUR,  # the expected error of `predicted`
    prior="f8",  # the geometric score of a detection exactly there
    best="f8",
    second="f8",
    best_look="f8",
    second_look="f8",
    best_sighting="i8",
    sighting="i8",  # the one it took, or -1
    link_score="f8",
    innovation=FOUR,  # that sighting less the prediction
)

SCORES = record(
    lowest=("f8", SCORE_EXTREMES),  # negated, so that both lists fall
    highest=("f8", SCORE_EXTREMES),
    n_seen="i8",
    samples=("f8", SCORE_SAMPLES),
    fits=("f8", SCORE_SAMPLES),
    n_sampled="i8",
    n_ranked="i8",  # `n_sampled` when the tables below were last made
    quantiles=("f8", SCORE_BINS),
    persistence=("f8", SCORE_BINS + 1),
    mean_persistence="f8",
)
"""The footage's own scale of scores."""

LOOKS = record(n="i8", same="f8", same_spread="f8", other="f8", other_spread="f8")
"""The footage's own scale of appearance: log distances to a detection's track and to other tracks."""

SCENE = record(
    width="f8",  # 0 if unknown
    height="f8",
    time="f8",  # on the tracker's own clock
    given_time="f8",
    last_step="f8",
    interval="f8",  # the usual time between frames
    n_frames="i8",
    n_detections="i8",  # rows given before this frame
    n_dropped="i8",
    n_tracks="i8",
    n_identities="i8",
    n_links="i8",
    error=FOUR,
    speed=FOUR,
    slow_error="f8",
    quick_error="f8",
    wobble="f8",  # how much a box's size changes from one frame to the next
    size="f8",
    aspect="f8",
    miss_rate="f8",  # of tracks that were seen a frame ago
    return_rate="f8",  # likewise, of those found again
    scores=SCORES,
    looks=LOOKS,
    # These count the rows that the last step wrote.
    shift=("f8", 2),
    n_contests="i8",
    n_verdicts="i8",
)
"""What a tracker has learned about its footage."""

PAIR = record(track="u4", sighting="u4", distance="f8", score="f8", look="f8")
"""A track and a sighting within its gate. An unsigned index spares Numba the test for one from the end."""
