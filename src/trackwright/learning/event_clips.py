"""SEAT's end-to-end training: the real tracker runs on short clips, and its associations are judged by event."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from trackwright.core.arrays import Integers
from trackwright.core.boxes import paired_iou
from trackwright.core.tables import Detections
from trackwright.learning.events import Event, Ledger, Presence, events, true_association
from trackwright.learning.loss import Cells, Losses, event_aware_losses
from trackwright.learning.takes import Still, Take
from trackwright.methods.affinity import affinity
from trackwright.methods.hungarian_network import DeepHungarianNetwork
from trackwright.methods.region_tracker import RegionTracker, looks_of
from trackwright.methods.sights import Sight, as_tensor, verdicts
from trackwright.methods.targets import Target, boxes_of
from trackwright.methods.tracktor import Tracktor
from trackwright.methods.variant import Variant
from trackwright.tracking.state import State
from trackwright.vision.region_network import RegionNetwork

CLIP_FRAMES = range(10, 21)
_LONGEST_STRIDE, _MOST_MISSED = 4, 0.3
"""Clips skip frames and lose detections, since a little footage holds few hard links and few missing targets."""
_MOST_LINES = 48
"""Of a matrix's rows, and of its columns. In a crowd, those nearest a random one are kept."""


class Matrix(NamedTuple):
    distances: Tensor
    truth: Tensor
    """G."""
    cells: Cells


def simulated_matrices(
    network: RegionNetwork, tracker_type: type[RegionTracker], takes: Sequence[Take], rng: np.random.Generator
) -> Iterator[Matrix | None]:
    """Frame after frame of random clips, without end (section 3.5). None for a frame with nothing to judge."""
    while True:
        take, length = takes[int(rng.integers(len(takes)))], rng.choice(CLIP_FRAMES)
        stride, missed = int(rng.integers(_LONGEST_STRIDE)) + 1, rng.uniform(0, _MOST_MISSED)
        first = rng.integers(max(len(take.stills) - length * stride, 0) + 1)
        stills = [_thinned(still, missed, rng) for still in take.stills[first::stride][:length]]
        tracker = tracker_type(network, Variant(), take.fps)
        with torch.no_grad():
            tracker.step(stills[0].shown(network))
        if len(stills) == 1:
            yield None
        for before, now in pairwise(stills):
            targets = [target for target in tracker.targets if target.state in (State.ACTIVE, State.TRACKED)]
            identities, sight = _identities(before, targets), now.shown(network)
            tracker.predict(sight)
            matrix = _matrix(tracker, targets, identities, before, now, sight, rng)
            tracker.update(sight)
            yield matrix


def clip_losses(matrices: Sequence[Matrix], hungarian: DeepHungarianNetwork) -> Losses:
    """Equations 2 to 4 over all the matrices, which the Hungarian network takes in one batch."""
    rows, columns = np.max([matrix.distances.shape for matrix in matrices], 0)
    padded = [
        torch.nn.functional.pad(distances, (0, columns - distances.shape[1], 0, rows - len(distances)), value=1.0)
        for distances, _, _ in matrices
    ]
    parts = [
        event_aware_losses(association[: len(truth), : truth.shape[1]].flatten().cpu(), truth.flatten(), cells)
        for association, (_, truth, cells) in zip(hungarian(torch.stack(padded)), matrices, strict=True)
    ]
    return Losses(*(torch.stack(terms).mean() for terms in zip(*parts, strict=True)))


def _thinned(still: Still, missed: float, rng: np.random.Generator) -> Still:
    kept, sight = rng.random(len(still.identities)) >= missed, still.sight
    sight = replace(sight, detections=sight.detections[kept], places=sight.places[kept], standing=sight.standing[kept])
    return replace(still, sight=sight, identities=still.identities[kept])


def _identities(still: Still, targets: list[Target]) -> Integers:
    boxes = boxes_of(targets)
    unknown = np.asarray(paired_iou(boxes[:, None], still.distractors[None]).max(1, initial=0) >= 0.5) | (
        not still.complete
    )
    return Ledger(still.truth, Detections(frame=np.full(len(boxes), still.sight.number), box=boxes), unknown).identities


def _presence(identities: Integers, still: Still, detected: Integers) -> Integers:
    labelled = np.where(np.isin(identities, still.truth.id), Presence.UNDETECTED, Presence.ABSENT)
    return np.where(np.isin(identities, detected), Presence.DETECTED, labelled)


def _matrix(
    tracker: RegionTracker,
    targets: list[Target],
    identities: Integers,
    before: Still,
    now: Still,
    sight: Sight,
    rng: np.random.Generator,
) -> Matrix | None:
    """Sections 3.2 and 3.3. A missing target's true box joins the detections."""
    row_events = events(identities, Presence.DETECTED, _presence(identities, now, now.identities))
    if not now.complete:
        row_events[row_events == Event.DISAPPEARED] = Event.IGNORED
    missing = np.isin(now.truth.id, identities[row_events == Event.MISSING])
    candidates = np.concatenate([sight.boxes, now.truth.box[missing]])
    owners = np.append(now.identities, now.truth.id[missing])
    column_events = events(owners, _presence(owners, before, identities), _presence(owners, now, now.identities))
    starts = boxes_of(targets)
    if not len(starts) or not len(candidates):
        return None
    spot = starts[rng.integers(len(starts))]
    rows, columns = _judged(starts, row_events, spot), _judged(candidates, column_events, spot)
    if not len(rows) or not len(columns):
        return None

    network, owners, starts, candidates = tracker.network, owners[columns], starts[rows], candidates[columns]
    logits, boxes, looks = verdicts(network, [sight], [np.concatenate([starts, candidates])])
    moved = boxes[: len(rows)] if isinstance(tracker, Tracktor) else as_tensor(starts, network)
    # Only the geometry takes the true box. The classifier must not learn that a real detection is a false one.
    matched, true_rows = np.nonzero(owners[:, None] == now.truth.id)
    candidates[matched] = now.truth.box[true_rows]
    remembered = as_tensor(looks_of(targets)[rows], network)
    likeness = affinity(moved, remembered, as_tensor(candidates, network), looks[len(rows) :])
    # Equation 1 holds no score, so as written the classifier would get no gradient.
    roots = (torch.nn.functional.logsigmoid(logits) / 2).exp()
    return Matrix(
        1 - roots[: len(rows), None] * roots[len(rows) :] * (1 + likeness) / 2,
        torch.from_numpy(true_association(identities[rows, None], owners)).float(),
        Cells.dense(torch.from_numpy(row_events[rows]), torch.from_numpy(column_events[columns])),
    )


def _judged(boxes: np.ndarray, their_events: Integers, spot: np.ndarray) -> Integers:
    order = np.argsort(np.abs(boxes - spot).sum(1))
    return np.sort(order[their_events[order] != Event.IGNORED][:_MOST_LINES])
