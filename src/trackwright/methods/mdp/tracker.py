"""The frame loop of the MDP tracker, online and mixed."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.assignment import assign
from trackwright.core.observations import Observation
from trackwright.core.tables import Tracks
from trackwright.methods.common import interpolated, numbered, share_inside, sizes, touching
from trackwright.methods.mdp.agent import MOST_LOST_FRAMES, Action, Agent, Move
from trackwright.methods.mdp.policies import (
    SAME_OBJECT_IOU,
    Rewards,
    active_policy,
    default_model,
    lost_links,
    tracked_policy,
)
from trackwright.methods.mdp.views import View, views_of
from trackwright.tracking.model import Model
from trackwright.tracking.recording import with_voted_classes
from trackwright.tracking.state import State

log = logging.getLogger(__name__)

GROUP_LENGTH = 5
"""The paper's t': how many later detections join each one's observation group."""
_LONGEST_STEP = 5
"""In frames, within a group and across a gap that is filled."""
_WINDOW_FRAMES = 200
_SENIOR_FRAMES = 10
_MOST_COVERED_DETECTION, _MOST_COVERED_TARGET, _LEAST_INSIDE = 0.5, 0.7, 0.7
_LEAST_BOXES, _LEAST_BOXES_ONLINE = 6, 3


def track_mdp(
    frames: Iterable[Observation],
    *,
    fps: float,
    frame_size: tuple[int, int] | None,
    model: Model | None = None,
    online: bool = False,
    group_length: int = GROUP_LENGTH,
) -> Tracks:
    """Online, a track is shown from its third box. Otherwise short tracks are dropped and short gaps are filled.

    With a `group_length` of 0 the agents decide exactly as they do online.
    """
    rewards = Rewards.of(model or default_model())
    views, tracker = views_of(frames, frame_size), MdpTracker(rewards, frame_size)
    parts, n_identities, had_pixels = [np.empty((0, 9))], 0, False
    for view in views if online else rewind(views, rewards, frame_size, group_length):
        had_pixels |= view.grey is not None
        rows = []
        for agent, _, box, detection, *_ in tracker.step(view):
            if agent.n_tracked >= (_LEAST_BOXES_ONLINE if online else 1):
                if not agent.identity:
                    agent.identity = n_identities = n_identities + 1
                place = view.places[detection] if detection >= 0 else -1
                rows.append([*box, agent.score, view.number, agent.identity, agent.classes.most_common()[0][0], place])
        parts.append(np.array(rows).reshape(-1, 9))
    if not had_pixels:
        log.info("There are no pixels, so 'mdp' ran without its templates and optical flow.")
    table = np.concatenate(parts)
    numbers, ids, classes, places = table[:, 5:].T.astype(np.int64)
    tracks = Tracks(
        frame=numbers,
        box=table[:, :4],
        score=table[:, 4],
        id=ids,
        class_id=classes,
        detection_index=places,
        filled=places < 0,
    )
    if not online:
        tracks = interpolated(with_voted_classes(tracks[np.bincount(ids)[ids] >= _LEAST_BOXES]), _LONGEST_STEP)
    return numbered(tracks)


class MdpTracker:
    def __init__(self, rewards: Rewards, frame_size: tuple[int, int] | None) -> None:
        self.rewards, self.frame_size = rewards, frame_size
        self.agents: list[Agent] = []

    def step(self, view: View) -> list[Move]:
        """Let every agent act. Returns the moves of those that are Tracked in this view."""
        for agent in self.agents:
            if agent.state is State.LOST:
                agent.take(Action.END if self._gone(agent, view.number) else Action.WAIT)
        self.agents = [agent for agent in self.agents if agent.state is not State.INACTIVE]
        followed = tracked_policy([agent for agent in self.agents if agent.state is State.TRACKED], view)
        moves: list[Move] = []
        for senior in (True, False):  # Agents with a longer history choose first.
            moves += [move for move in followed if _is_senior(move.agent) == senior]
            lost = [agent for agent in self.agents if agent.state is State.LOST and _is_senior(agent) == senior]
            moves += self._lost_policy(lost, view, _free_detections(view, moves)) if lost else []
        moves += active_policy(view, _free_detections(view, moves), self.rewards)

        made = self._without_conflicts(moves)
        for move in made:
            move.agent.make(move, view)
        for move in followed:
            if move.agent.number != view.number:
                move.agent.take(Action.LOSE)
        self.agents += [move.agent for move in made if move.action is Action.ACCEPT]
        return made

    def _lost_policy(self, agents: list[Agent], view: View, detections: Integers) -> list[Move]:
        links = lost_links(agents, view, detections)
        starts = np.searchsorted(links.rows, np.arange(len(agents) + 1))
        columns = np.array([move.detection for move in links.moves], np.int64)
        chosen = assign(starts, columns, links.values(self.rewards), len(view.boxes))
        return [links.moves[link] for link in chosen[chosen >= 0]]

    def _gone(self, agent: Agent, number: int) -> bool:
        return number - agent.number > MOST_LOST_FRAMES or self._leaving(agent, agent.predict(number - 1))

    def _leaving(self, agent: Agent, box: Floats) -> bool:
        """Judged against the agent's last box, since some detectors give boxes that reach far outside the image."""
        now, before = share_inside(np.array([box, agent.box]), self.frame_size)
        return bool(now < _LEAST_INSIDE * before)

    def _without_conflicts(self, moves: list[Move]) -> list[Move]:
        """Of two agents on one object, the one with more tracked frames stays. None leaves the image undetected."""
        moves = sorted(moves, key=lambda move: (-move.agent.n_tracked, -move.overlap))
        boxes = _boxes(moves)
        kept = [move.detection >= 0 or share_inside(move.box, self.frame_size) >= _LEAST_INSIDE for move in moves]
        rows, columns, ious = touching(boxes, boxes)
        areas, detections = sizes(boxes).prod(1), np.array([move.detection for move in moves])
        covered = _shared_area(ious, areas[rows], areas[columns]) / np.minimum(areas[rows], areas[columns])
        one_detection = (detections[rows] == detections[columns]) & (detections[rows] >= 0)
        clash = (rows < columns) & ((covered > _MOST_COVERED_TARGET) | one_detection)
        for winner, loser in zip(rows[clash], columns[clash], strict=True):
            kept[loser] &= not kept[winner]
        return [move for move, keep in zip(moves, kept, strict=True) if keep]


def rewind(
    views: Iterator[View], rewards: Rewards, frame_size: tuple[int, int] | None, group_length: int
) -> Iterator[View]:
    """The views with their observation groups. One window is held at a time, with the frames that its groups reach."""
    if not group_length:
        yield from views
        return
    reach, window = group_length * _LONGEST_STEP, list[View]()
    while window := window + list(islice(views, _WINDOW_FRAMES + reach - len(window))):
        ready = _WINDOW_FRAMES if len(window) == _WINDOW_FRAMES + reach else len(window)
        _form_groups(window, MdpTracker(rewards, frame_size), group_length)
        yield from window[:ready]
        window = window[ready:]


def _form_groups(window: Sequence[View], tracker: MdpTracker, group_length: int) -> None:
    """Track backward. A detection's group is the next few detections of its backward tracklet."""
    later: dict[Agent, list[tuple[View, int]]] = defaultdict(list)
    for view in reversed(window):
        view.groups = {}
        for agent, _, _, detection, *_ in tracker.step(replace(view, number=-view.number, groups={})):
            if detection >= 0:
                if later[agent] and later[agent][0][0].number - view.number <= _LONGEST_STEP:
                    view.groups[detection] = later[agent][:group_length]
                later[agent] = [(view, detection), *view.groups.get(detection, ())]
        later = defaultdict(list, {agent: later[agent] for agent in tracker.agents})


def _is_senior(agent: Agent) -> bool:
    return agent.n_tracked > _SENIOR_FRAMES


def _free_detections(view: View, moves: list[Move]) -> Integers:
    """The detections that the boxes of `moves` neither match nor cover."""
    boxes = _boxes(moves)
    rows, columns, ious = touching(view.boxes, boxes)
    areas = sizes(view.boxes).prod(1)
    covered = np.bincount(rows, _shared_area(ious, areas[rows], sizes(boxes).prod(1)[columns]), len(areas)) / areas
    covered[rows[ious >= SAME_OBJECT_IOU]] = 1
    return np.flatnonzero(covered < _MOST_COVERED_DETECTION)


def _shared_area(ious: Floats, areas: Floats, other_areas: Floats) -> Floats:
    return ious / (1 + ious) * (areas + other_areas)


def _boxes(moves: list[Move]) -> Floats:
    return np.array([move.box for move in moves]).reshape(-1, 4)
