"""One window of frames, rewound."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers, Records
from trackwright.core.assignment import assign
from trackwright.core.compiled import compiled
from trackwright.tracking.engine import NO_EMBEDDINGS, Engine, Frame
from trackwright.tracking.gating import LEAST_SCORE
from trackwright.tracking.inputs import with_class
from trackwright.tracking.life import MAX_LOST_SECONDS
from trackwright.tracking.policy import BOX_VERDICT, LEAST_JOIN
from trackwright.tracking.rewind.boxes import MOMENT, find_spots, judge_spots
from trackwright.tracking.rewind.cuts import reopen, untangle
from trackwright.tracking.rewind.joins import propose_joins
from trackwright.tracking.rewind.nodes import NODE
from trackwright.tracking.state import record
from trackwright.tracking.sweep import Sweep, link_probabilities, reverse, sweep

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
_UNUSED_LOGIT = -6.0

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
        self.detections = np.concatenate([with_class(frame.detections) for frame in frames])
        counts = np.array([len(frame.detections) for frame in frames])
        self.moments = np.zeros(len(frames) + 1, MOMENT)
        self.moments["first_node"][1:] = counts.cumsum()
        self.nodes = np.zeros(len(self.detections), NODE)
        self.nodes["frame"] = np.repeat(np.arange(len(frames)), counts)
        self.nodes["class_id"] = self.detections[:, 5]

        engine.restart()
        self._note(sweep(engine, reverse(frames)), "backward", np.argsort(-self.nodes["frame"], kind="stable"))
        engine.restart()
        forward = sweep(engine, frames)
        self._note(forward, "forward", np.arange(len(self.nodes)))
        self.moments["time"] = np.append(forward.times, np.inf)
        self.nodes["time"] = forward.times[self.nodes["frame"]]
        self._steady(frames, forward.shifts)
        _start_chains(self.nodes, settled)
        embeddings = _stacked_embeddings(frames, engine.looks.shape[1])
        self.rounds = []
        for cuts, longest_gap, least_probability in _ROUNDS:
            for cut in cuts:
                cut(self.nodes, len(settled))
            self.rounds.append(self._join(embeddings, len(settled), longest_gap, least_probability))

    def _note(self, done: Sweep, direction: str, rows: Integers) -> None:
        """`rows` are the nodes in the order in which the sweep met them."""
        contests, previous = done.contests, done.previous(len(rows))
        track_and_frame = contests["previous"] * len(self.moments) + self.nodes["frame"][rows[contests["detection"]]]
        contest_rows = np.cumsum(np.diff(track_and_frame, prepend=-1) != 0)
        probabilities = link_probabilities(contests["logit"], contest_rows, contests["detection"])
        sureness, taken = 1.0 * (previous >= 0), previous[contests["detection"]] == contests["previous"]
        sureness[contests["detection"][taken]] = probabilities[taken]
        opinions = self.nodes[direction]
        opinions["logit"], opinions["other"] = _UNUSED_LOGIT, -1
        opinions["track"] = np.arange(len(rows))
        _note_verdicts(self.nodes, opinions, done.verdicts, rows, sureness)

    def _steady(self, frames: list[Frame], shifts: Floats) -> None:
        """Take the camera's motion out of the nodes."""
        scene = self.engine.scene[0]
        centre = np.array([scene["width"] / 2, scene["height"] / 2, 1])
        for index, frame in enumerate(frames):
            if frame.warp is not None:
                shifts[index] += frame.warp @ centre - centre[:2]
        self.moments["offset"][:-1, :2] = shifts.cumsum(0)
        low, high = self.detections[:, :2], self.detections[:, 2:4]
        with np.errstate(all="ignore"):  # Invalid rows are never used.
            self.nodes["shape"] = (
                np.hstack([(low + high) / 2, high - low]) - self.moments["offset"][self.nodes["frame"]]
            )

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
        spots = find_spots(self.nodes, self.moments, first_frame, end_frame)
        spots = spots.take(np.argsort(spots["frame"], kind="stable"))
        verdicts = np.zeros(len(spots) if recorded else 1, BOX_VERDICT)
        engine = self.engine
        boxes = judge_spots(spots, self.nodes, self.detections, self.moments, engine.scene, engine.policy, verdicts)
        return spots, boxes, verdicts


def _stacked_embeddings(frames: list[Frame], length: int) -> Floats:
    if not length:
        return NO_EMBEDDINGS
    return np.concatenate(
        [
            frame.embeddings if frame.embeddings.shape[1] == length else np.zeros((len(frame.detections), length), "f4")
            for frame in frames
        ]
    )


@compiled
def _note_verdicts(nodes: Records, opinions: Records, verdicts: Records, rows: Integers, sureness: Floats) -> None:
    for verdict in verdicts:
        if verdict.seen:
            node, opinion, features = (
                nodes[rows[verdict.detection]],
                opinions[rows[verdict.detection]],
                verdict.features,
            )
            opinion.logit, opinion.sureness = max(verdict.logit, _UNUSED_LOGIT + 0.1), sureness[verdict.detection]
            if features.link_score < LEAST_SCORE / 3:  # A leap is only a guess.
                opinion.sureness = min(opinion.sureness, 0.5)
            if verdict.previous >= 0:
                opinion.other = rows[verdict.previous]
                opinion.track = opinions[opinion.other].track
            node.quality, node.crowding = features.quality, features.crowding
            node.edge = max(features.history.edge_x, features.history.edge_y)


@compiled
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
        if max(node.forward.logit, node.backward.logit) > _UNUSED_LOGIT or max(node.previous, node.next) >= 0:
            node.belief = (1 / (1 + np.exp(-node.forward.logit)) + 1 / (1 + np.exp(-node.backward.logit))) / 2
