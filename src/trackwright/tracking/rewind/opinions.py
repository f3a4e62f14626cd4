"""What the online tracker makes of a window's detections, going one way through it."""

from collections.abc import Callable
from functools import cache

import numpy as np

from trackwright.core.arrays import Floats, Integers, Records
from trackwright.core.compiled import lean, unchecked
from trackwright.tracking.engine import Engine, Frame
from trackwright.tracking.gating import LEAST_SCORE
from trackwright.tracking.policy import CONTEST, VERDICT
from trackwright.tracking.rewind.nodes import NODE
from trackwright.tracking.state import SCENE, record
from trackwright.tracking.sweep import link_probabilities

UNUSED_LOGIT = -6.0
_WEIGHED = record(row="i8", previous="i8", node="i8", logit="f4")
"""A contest, of which `row` is the same for those of one track in one frame."""
_CLOCK = record(time="f8", shift=("f8", 2))


@lean
def clear_opinions(nodes: Records) -> None:
    for place in range(len(nodes)):
        for opinion in (nodes[place].forward, nodes[place].backward):
            opinion.logit, opinion.other, opinion.track, opinion.sureness = UNUSED_LOGIT, -1, place, 0.0


def note_opinions(
    nodes: Records, frames: list[Frame], first_nodes: Integers, engine: Engine, backward: bool
) -> tuple[Floats, Floats]:
    """Fill in one opinion of each node. Returns each frame's time on the tracker's clock, and the scene's shift."""
    clocks, note = np.empty(len(frames), _CLOCK), _direct_note()
    met = np.arange(len(nodes), dtype=np.int64)  # The nodes in the order in which the tracker meets them.
    if backward:
        frames, starts, stops = _reversed(frames), first_nodes[-2::-1], first_nodes[:0:-1]
        met += np.repeat(starts + stops - len(nodes), stops - starts)
    weighed, n_weighed = np.empty(len(nodes) + len(engine.room.contests), _WEIGHED), 0
    engine.restart()
    for detections, time, embeddings, warp in frames:
        engine.advance(detections, time, embeddings, warp)
        room = engine.room
        if n_weighed + len(room.contests) > len(weighed):
            weighed = np.concatenate([weighed, np.empty(len(weighed) + len(room.contests), _WEIGHED)], dtype=_WEIGHED)
        n_weighed = note(room.scenes, room.verdicts, room.contests, nodes, met, backward, clocks, weighed, n_weighed)

    weighed, opinions = weighed[:n_weighed], nodes["backward" if backward else "forward"]
    probabilities = link_probabilities(weighed["logit"], weighed["row"], weighed["node"])
    taken = opinions["other"][weighed["node"]] == weighed["previous"]
    linked = weighed["node"][taken]
    opinions["sureness"][linked] = np.minimum(opinions["sureness"][linked], probabilities[taken])
    return clocks["time"], clocks["shift"]


def _reversed(frames: list[Frame]) -> list[Frame]:
    """The same frames with time running backward."""
    undone = [None if frame.warp is None else _inverse(frame.warp) for frame in frames[:0:-1]]
    return [
        Frame(frame.detections, -frame.time, frame.embeddings, warp)
        for frame, warp in zip(frames[::-1], [None, *undone], strict=True)
    ]


def _inverse(warp: Floats) -> Floats:
    return np.linalg.inv(np.vstack([warp, (0, 0, 1)]))[:2]


@cache
def _direct_note() -> Callable[..., int]:
    scenes, verdicts, contests, nodes, met, clocks, weighed = (
        np.empty(0, kind) for kind in (SCENE, VERDICT, CONTEST, NODE, np.int64, _CLOCK, _WEIGHED)
    )
    return unchecked(_note, scenes, verdicts, contests, nodes, met, True, clocks, weighed, 0)


@lean
def _note(
    scenes: Records,
    verdicts: Records,
    contests: Records,
    nodes: Records,
    met: Integers,
    backward: bool,
    clocks: Records,
    weighed: Records,
    n_weighed: int,
) -> int:
    """Keep what rewind needs of the frame that was just tracked. Returns the new length of `weighed`."""
    scene = scenes[0]
    clock = clocks[scene.n_frames - 1]
    clock.time, clock.shift[0], clock.shift[1] = scene.time, scene.shift[0], scene.shift[1]
    for verdict in verdicts[: scene.n_verdicts]:
        if verdict.seen:
            node, features = nodes[met[verdict.detection]], verdict.features
            opinion = node.backward if backward else node.forward
            opinion.logit = max(verdict.logit, UNUSED_LOGIT + 0.1)
            if verdict.previous >= 0:
                before = nodes[met[verdict.previous]]
                opinion.other = met[verdict.previous]
                opinion.track = (before.backward if backward else before.forward).track
                opinion.sureness = 0.5 if features.link_score < LEAST_SCORE / 3 else 1.0  # A leap is only a guess.
            node.quality, node.crowding = features.quality, features.crowding
            node.edge = max(features.history.edge_x, features.history.edge_y)
    row, previous = weighed[n_weighed - 1].row if n_weighed else 0, -1
    for contest in contests[: scene.n_contests]:
        row, previous = row + (contest.previous != previous), contest.previous
        kept = weighed[n_weighed]
        kept.row, kept.previous, kept.node, kept.logit = row, met[previous], met[contest.detection], contest.logit
        n_weighed += 1
    return n_weighed
