"""Every link that rewind weighs, for those who look for mistakes."""

from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.core.observations import observations
from trackwright.core.tables import Detections
from trackwright.tracking.engine import Engine, Frame
from trackwright.tracking.inputs import as_rows
from trackwright.tracking.model import ModelLike, as_model
from trackwright.tracking.rewind.rewinder import Rewinder, Settlement


class LinkOdds(NamedTuple):
    previous: Integers
    detection: Integers
    """Rows of the table: the link's earlier and later box."""
    probability: Floats
    chosen: Mask
    """Whether rewind made the link; then whether its forward and its backward sweep did."""
    forward: Mask
    backward: Mask


def link_odds(
    detections: Detections, fps: float, frame_size: tuple[int, int] | None, model: ModelLike = None
) -> LinkOdds:
    """Rewind a table of boxes in order of frame, whatever identities it may have."""
    rewinder = Rewinder(Engine(as_model(model).policy, fps, frame_size))
    parts = [LinkOdds(*(np.empty(0, kind) for kind in (int, int, float, bool, bool, bool)))]
    done = 0
    frames = (Frame(as_rows(seen.detections), seen.time) for seen in observations(detections, fps))
    for settlement in rewinder.rewind(frames):
        parts.append(_odds(settlement, done - settlement.nodes.start))
        done += settlement.nodes.stop - settlement.nodes.start
    return LinkOdds(*map(np.concatenate, zip(*parts, strict=True)))


def _odds(settlement: Settlement, offset: int) -> LinkOdds:
    nodes, rounds = settlement.window.nodes, settlement.window.rounds[::-1]
    linked = np.flatnonzero(nodes["previous"] >= 0)
    tails = np.concatenate([nodes["previous"][linked], *(weighed.joins["previous"] for weighed in rounds)])
    heads = np.concatenate([linked, *(weighed.joins["detection"] for weighed in rounds)])
    probability = np.concatenate([nodes["confidence"][linked], *(weighed.probabilities for weighed in rounds)])
    _, latest = np.unique(heads * len(nodes) + tails, return_index=True)
    latest = latest[(heads[latest] >= settlement.nodes.start) & (heads[latest] < settlement.nodes.stop)]
    tails, heads = tails[latest], heads[latest]
    return LinkOdds(
        tails + offset,
        heads + offset,
        probability[latest],
        nodes["previous"][heads] == tails,
        nodes["forward"]["other"][heads] == tails,
        nodes["backward"]["other"][tails] == heads,
    )
