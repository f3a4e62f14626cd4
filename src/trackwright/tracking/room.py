"""All the memory that the compiled step uses. It allocates none, which makes it cheap to call."""

from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers, Records
from trackwright.core.assignment import COLUMN
from trackwright.tracking.calibration import SAMPLE
from trackwright.tracking.gating import MOST_PAIRS_A_TRACK, SPARE_PAIRS
from trackwright.tracking.policy import BOX_OUTPUTS, CONTEST, VERDICT
from trackwright.tracking.state import PAIR, SCORE_SAMPLES, SIGHTING
from trackwright.tracking.strips import Strips, room_for_strips


class Matching(NamedTuple):
    """The arguments of `assign_into`."""

    starts: Integers
    columns: Integers
    gains: Floats
    chosen: Integers
    state: Records
    reached: Integers


class Room(NamedTuple):
    # These last from frame to frame.
    scenes: Records
    policies: Records
    tracks: Records
    looks: Floats
    # These are a frame's results: its rows, and what the networks were asked, which is what training reads.
    rows: Floats
    contests: Records
    verdicts: Records
    # The rest is scratch.
    sightings: Records
    strips: Strips
    samples: Records
    pairs: Records
    places: Integers
    order: Integers
    outputs: Floats
    matching: Matching


def new_room(scenes: Records, policies: Records, tracks: Records, looks: Floats) -> Room:
    """For frames whose tracks and detections together are no more than `len(tracks)`."""
    n, n_pairs = len(tracks), len(tracks) * MOST_PAIRS_A_TRACK + SPARE_PAIRS
    starts, columns, chosen, reached, places, order = np.zeros((6, n_pairs), np.int64)
    return Room(
        scenes,
        policies,
        tracks,
        looks,
        rows=np.empty((n, 8)),
        contests=np.empty(n_pairs, CONTEST),
        verdicts=np.empty(n, VERDICT),
        sightings=np.empty(n, SIGHTING),
        strips=room_for_strips(n),
        samples=np.empty(SCORE_SAMPLES + 1, SAMPLE),
        pairs=np.empty(n_pairs, PAIR),
        places=places,
        order=order,
        outputs=np.empty((n_pairs, BOX_OUTPUTS), np.float32),
        matching=Matching(starts, columns, np.empty(n_pairs), chosen, np.empty(n, COLUMN), reached),
    )
