"""One window of frames, rewound."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers, Records
from trackwright.core.assignment import assign
from trackwright.core.compiled import lean
from trackwright.tracking.engine import NO_EMBEDDINGS, Engine, Frame
from trackwright.tracking.geometry import shape_of
from trackwright.tracking.inputs import FLOAT, with_class
from trackwright.tracking.lanes import quad, store
from trackwright.tracking.life import MAX_LOST_SECONDS
from trackwright.tracking.policy import BOX_VERDICT, LEAST_JOIN
from trackwright.tracking.rewind.boxes import MOMENT, find_spots, fit_spots, judge_spots
from trackwright.tracking.rewind.cuts import reopen, untangle
from trackwright.tracking.rewind.joins import propose_joins
from trackwright.tracking.rewind.nodes import NODE
from trackwright.tracking.rewind.opinions import UNUSED_LOGIT, clear_opinions, note_opinions
from trackwright.tracking.state import record
from trackwright.tracking.sweep import link_probabilities

_AGREED = 0.6
"""Tracklets are cut wherever either sweep was less sure than this."""
_ROUNDS: tuple[tuple[tuple[Callable[[Records, int], None], ...], float, float], ...] = (
    ((), 0.5, 0.8),
    ((untangle,), MAX_LOST_SECONDS, 0.5),
    ((untangle,), MAX_LOST_SECONDS, 0.0),
    ((untangle, reopen), MAX_LOST_SECONDS, 0.0),
    ((untangle,), MAX_LOST_SECONDS, 0.0),
)
"""Each round's cuts, its longest gap, and the least probability of its joins. Easy joins inform the rest."""
_VERDICTS_A_BATCH = 128

SETTLED = record(previous="i8", confidence="f8", id="i8")
"""What an earlier window decided about a detection."""
_NOTHING_SETTLED = np.zeros(0, SETTLED)


class Round(NamedTuple):
    """The joins weighed in one round, and the chains as they were before it."""

    joins: Records
    probabilities: Floats
    previous: Integers


class Window:
    """Sweeps the frames both ways and joins the chains. `settled` covers the first detections.

    The engine keeps what it has learned about the footage from one sweep to the next.
    """

    def __init__(self, frames: list[Frame], engine: Engine, settled: Records = _NOTHING_SETTLED) -> None:
        self.engine = engine
        self.detections = _stacked_detections(frames)
        counts = np.array([len(frame.detections) for frame in frames])
        self.moments = np.zeros(len(frames) + 1, MOMENT)
        self.moments["first_node"][1:] = counts.cumsum()
        self.nodes = np.zeros(len(self.detections), NODE)
        clear_opinions(self.nodes)

        note_opinions(self.nodes, frames, self.moments["first_node"], engine, backward=True)
        times, shifts = note_opinions(self.nodes, frames, self.moments["first_node"], engine, backward=False)
        self.moments["time"] = np.append(times, np.inf)
        self.moments["offset"][:-1, :2] = self._camera_path(frames, shifts)
        _place(self.nodes, self.detections, self.moments)
        _start_chains(self.nodes, settled)
        embeddings = _stacked_embeddings(frames, engine.looks.shape[1])
        self.rounds = []
        for cuts, longest_gap, least_probability in _ROUNDS:
            for cut in cuts:
                cut(self.nodes, len(settled))
            self.rounds.append(self._join(embeddings, len(settled), longest_gap, least_probability))

    def _camera_path(self, frames: list[Frame], shifts: Floats) -> Floats:
        """How far the scene has moved in the image by each frame."""
        scene = self.engine.scene[0]
        centre = np.array([scene["width"] / 2, scene["height"] / 2, 1])
        for index, frame in enumerate(frames):
            if frame.warp is not None:
                shifts[index] += frame.warp @ centre - centre[:2]
        return shifts.cumsum(0)

    def _join(self, embeddings: Floats, first_open: int, longest_gap: float, least_probability: float) -> Round:
        nodes, engine = self.nodes, self.engine
        longest_gap = max(longest_gap, 2.5 * engine.scene["interval"][0])
        joins = propose_joins(nodes, embeddings, engine.scene, engine.policy, first_open, longest_gap)
        tails, heads = joins["previous"].copy(), joins["detection"].copy()
        weighed = Round(joins, link_probabilities(joins["logit"], tails, heads), nodes["previous"].copy())
        starts = np.append(np.flatnonzero(np.diff(tails, prepend=-1)), len(tails))
        cells = assign(starts, heads, joins["logit"].astype(np.float64) - LEAST_JOIN, len(nodes))
        cells = cells[cells >= 0]
        cells = cells[weighed.probabilities[cells] >= least_probability]
        nodes["previous"][heads[cells]], nodes["next"][tails[cells]] = tails[cells], heads[cells]
        nodes["confidence"][heads[cells]] = weighed.probabilities[cells]
        return weighed

    def judge(self, first_frame: int, end_frame: int, recorded: bool = False) -> tuple[Records, Records, Records]:
        """The spots of these frames, their boxes and, if `recorded`, the verdict on each."""
        chains, spots = find_spots(self.nodes, self.moments, first_frame, end_frame)
        fits = fit_spots(spots, chains, self.nodes, self.engine.scene)
        verdicts = np.zeros(len(spots) if recorded else _VERDICTS_A_BATCH, BOX_VERDICT)
        boxes = judge_spots(spots, chains, self.nodes, fits, self.detections, self.moments, self.engine.room, verdicts)
        return spots, boxes, verdicts


def _stacked_detections(frames: list[Frame]) -> Floats:
    given = [frame.detections for frame in frames]
    if len({rows.shape[1] for rows in given}) > 1:
        given = [with_class(rows) for rows in given]
    return np.ascontiguousarray(with_class(np.concatenate(given)), FLOAT)


def _stacked_embeddings(frames: list[Frame], length: int) -> Floats:
    if not length:
        return NO_EMBEDDINGS
    return np.concatenate(
        [
            frame.embeddings if frame.embeddings.shape[1] == length else np.zeros((len(frame.detections), length), "f4")
            for frame in frames
        ]
    )


@lean
def _place(nodes: Records, detections: Floats, moments: Records) -> None:
    for frame in range(len(moments) - 1):
        moment = moments[frame]
        for place in range(moment.first_node, moments[frame + 1].first_node):
            node = nodes[place]
            node.frame, node.time, node.class_id = frame, moment.time, detections[place, 5]
            store(node.shape, shape_of(quad(detections[place])) - quad(moment.offset))


@lean
def _start_chains(nodes: Records, settled: Records) -> None:
    """Keep the settled links, and those between neighbouring frames of which both sweeps are sure."""
    for place in range(len(nodes)):
        node = nodes[place]
        node.previous, node.next, node.confidence = -1, -1, np.nan
        if place < len(settled):
            node.previous, node.confidence, node.id = (
                settled[place].previous,
                settled[place].confidence,
                settled[place].id,
            )
        elif node.forward.other >= 0:
            before = nodes[node.forward.other]
            sureness = min(node.forward.sureness, before.backward.sureness)
            if (
                before.backward.other == place
                and before.frame + 1 == node.frame
                and before.next < 0
                and sureness > _AGREED
            ):
                node.previous, node.confidence = node.forward.other, 1 - (1.001 - sureness) / 2
        if node.previous >= 0:
            nodes[node.previous].next = place
    for node in nodes:
        if max(node.forward.logit, node.backward.logit) > UNUSED_LOGIT or max(node.previous, node.next) >= 0:
            node.belief = (1 / (1 + math.exp(-node.forward.logit)) + 1 / (1 + math.exp(-node.backward.logit))) / 2
