"""The Active, Tracked and Lost policies. Each decides for many agents at once, so that their flow is one batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers, Records
from trackwright.core.boxes import iou, paired_iou
from trackwright.core.errors import InputError
from trackwright.methods.common import centres, sizes, touching
from trackwright.methods.mdp.agent import Action, Agent, Move
from trackwright.methods.mdp.templates import N_TEMPLATES, FlowTest, patch, run_tests
from trackwright.methods.mdp.views import View
from trackwright.tracking.model import Model

METHOD = "mdp"
DEFAULT_FILE = Path(__file__).with_name("default.safetensors")
N_TRAITS, N_FEATURES = 5, 13
LOOK_FEATURE = 12

SAME_OBJECT_IOU = 0.5
_MOST_ERROR, _LEAST_HEIGHT_RATIO, _LEAST_MEAN_OVERLAP = 10.0, 0.9, 0.8
_GATE_WIDTHS, _GATE_HEIGHT_RATIO = 3.0, 0.6
_ERROR_SCALE = 30.0
_RIVALS, _MEMBER_TEMPLATES = 3, 2


class Evidence(IntEnum):
    """What a link can be judged on. The Lost policy has weights for each."""

    BOXES = 0
    LOOKS = 1
    PIXELS = 2


FEATURES = {
    Evidence.BOXES: [6, 9, 10, 11],
    Evidence.LOOKS: [6, 9, 10, 11, LOOK_FEATURE],
    Evidence.PIXELS: list(range(N_FEATURES)),
}

CUE = np.dtype(
    [("features", "f8", N_FEATURES), ("evidence", "i8"), ("link", "i8"), ("number", "i8"), ("detection", "i8")]
)
"""A Lost agent's features for one member of an observation group, which is a `detection` of frame `number`."""


@dataclass(eq=False)
class Rewards:
    """The linear reward functions. The last weight of each is its bias."""

    active: Floats
    lost: Floats
    """A row for each kind of `Evidence`."""

    @classmethod
    def of(cls, model: Model) -> "Rewards":
        shapes = {"active": (N_TRAITS + 1,), "lost": (len(Evidence), N_FEATURES + 1)}
        if model.method != METHOD or any(np.shape(model.weights.get(name, 0)) != shapes[name] for name in shapes):
            raise InputError(f"This '{model.method}' model does not hold the weights of the method '{METHOD}'.")
        return cls(model.weights["active"].copy(), model.weights["lost"].copy())


@cache
def default_model() -> Model:
    return Model.load(DEFAULT_FILE)


def active_policy(view: View, detections: Integers, rewards: Rewards) -> list[Move]:
    """Start an agent at each detection. Returns the moves of those that are accepted, the best score first."""
    moves = []
    for detection in detections[np.argsort(-view.detections[detections, 4], kind="stable")].tolist():
        agent = Agent(view, detection)
        if view.traits[detection] @ rewards.active[:-1] + rewards.active[-1] > 0:
            moves.append(Move(agent, Action.ACCEPT, agent.box, detection, 1.0))
        else:
            agent.take(Action.REJECT)
    return moves


def tracked_policy(agents: Sequence[Agent], view: View) -> list[Move]:
    """Follow each agent's anchor into the view. Returns the moves of those that can; the others become Lost.

    An agent without pixels goes on while its predicted box meets a detection.
    """
    boxes = np.array([agent.predict(view.number) for agent in agents]).reshape(-1, 4)
    seeing = {row: agent.templates for row, agent in enumerate(agents) if agent.templates and view.grey is not None}
    stable = [row not in seeing for row in range(len(agents))]
    tested = {row: templates for row, templates in seeing.items() if templates.overlaps.mean() > _LEAST_MEAN_OVERLAP}
    # The other templates are tested only to find one to replace, so they take turns.
    turn = (view.number * _RIVALS + np.arange(_RIVALS)) % N_TEMPLATES
    tests = [
        FlowTest(templates, np.append(templates.anchor, turn), view, boxes[row]) for row, templates in tested.items()
    ]
    errors = {}
    for row, test, flows, found in zip(tested, tests, *run_tests(tests), strict=True):
        anchor, errors[row] = test.templates.anchor, np.zeros(N_TEMPLATES)
        errors[row][test.slots] = flows["error"][test.slots, 0]
        steady = _height_ratio(found[anchor], test.templates.boxes[anchor]) >= _LEAST_HEIGHT_RATIO
        if steady and errors[row][anchor] <= _MOST_ERROR:
            stable[row], boxes[row] = True, found[anchor]
    rows, columns, ious = touching(boxes, view.boxes)
    order = np.argsort(ious, kind="stable")
    nearest = dict(zip(rows[order].tolist(), columns[order].tolist(), strict=True))
    moves = []
    for row, agent in enumerate(agents):
        box, detection = boxes[row], nearest.get(row, -1)
        overlap = iou(box, view.boxes[detection]) if detection >= 0 else 0.0
        if stable[row] and overlap > SAME_OBJECT_IOU:
            box = (box + view.boxes[detection]) / 2
            moves.append(Move(agent, Action.FOLLOW, box, detection, iou(box, view.boxes[detection]), errors.get(row)))
        elif stable[row] and row in errors:
            moves.append(Move(agent, Action.FOLLOW, box, -1, overlap, errors[row]))
        else:
            agent.take(Action.LOSE)
    return moves


class Links(NamedTuple):
    """The detections that Lost agents could take, in order of agent."""

    rows: Integers
    """Into the agents."""
    moves: list[Move]
    cues: Records
    """One for each usable member of each link's group."""

    def values(self, rewards: Rewards) -> Floats:
        """Each link's reward: the mean over its group. The policy links only where it is positive."""
        weights, links = rewards.lost[self.cues["evidence"]], self.cues["link"]
        each = (weights[:, :-1] * self.cues["features"]).sum(1) + weights[:, -1]
        return np.bincount(links, each, len(self.rows)) / np.bincount(links, minlength=len(self.rows))


class _Member(NamedTuple):
    """An agent against one member of an observation group."""

    link: int
    agent: Agent
    rank: int
    """The paper's q: 0 for the detection itself."""
    view: View
    detection: int


def lost_links(agents: Sequence[Agent], view: View, detections: Integers) -> Links:
    """What the Lost policy chooses from: each agent against the observation group of each detection in its gate."""
    rows, gated = _gate(agents, view, detections)
    if not len(rows):
        return Links(rows, [], np.empty(0, CUE))
    members = [
        _Member(link, agents[row], rank, *member)
        for link, (row, detection) in enumerate(zip(rows.tolist(), gated.tolist(), strict=True))
        for rank, member in enumerate([(view, detection), *view.groups.get(detection, ())])
    ]
    cues, boxes = _box_cues(members)
    errors = _add_flow(members, cues, boxes)
    usable = np.isfinite(cues["features"]).all(1)
    heads = np.flatnonzero(usable & [member.rank == 0 for member in members])
    moves = []
    for head in heads.tolist():
        _, agent, _, _, detection = members[head]
        overlap = iou(boxes[head], view.boxes[detection])
        moves.append(Move(agent, Action.LINK, boxes[head], detection, overlap, errors.get(head)))
    links = cues["link"][heads]
    cues = cues[usable & np.isin(cues["link"], links)]
    cues["link"] = np.searchsorted(links, cues["link"])
    return Links(rows[links], moves, cues)


def _gate(agents: Sequence[Agent], view: View, detections: Integers) -> tuple[Integers, Integers]:
    predicted = np.array([agent.predict(view.number) for agent in agents]).reshape(-1, 4)
    centre, reach, boxes = centres(predicted), _GATE_WIDTHS * sizes(predicted)[:, :1], view.boxes[detections]
    rows, columns, _ = touching(np.hstack([centre - reach, centre + reach]), boxes)
    near = np.hypot(*(centres(boxes)[columns] - centre[rows]).T) < reach[rows, 0]
    near &= _height_ratio(predicted[rows], boxes[columns]) > _GATE_HEIGHT_RATIO
    return rows[near], detections[columns[near]]


def _box_cues(members: Sequence[_Member]) -> tuple[Records, Floats]:
    """The features that need no pixels, and the box that each link would give. The paper counts features from 1.

    Here the predicted box stands in for the flow's.
    """
    predicted = np.array([member.agent.predict(member.view.number) for member in members])
    detected = np.array([member.view.boxes[member.detection] for member in members])
    cues = np.zeros(len(members), CUE)
    features, evidence = cues["features"], cues["evidence"]
    features[:, 6] = paired_iou(predicted, detected)
    features[:, 10] = _height_ratio(predicted, detected)
    features[:, 11] = np.exp(-np.hypot(*centres(predicted - detected).T) / sizes(predicted)[:, 0])
    cues["link"], cues["number"], cues["detection"] = np.transpose(
        [(m.link, m.view.number, m.detection) for m in members]
    )
    for row, (_, agent, _, view, detection) in enumerate(members):
        features[row, 9] = view.traits[detection, 4]
        if agent.look is not None and view.looks is not None and view.looks[detection].any():
            # Measured from a stranger's look, so that weights carry over to another kind of embedding.
            likeness = (agent.look @ view.looks[detection] - view.strangers) / max(1 - view.strangers, 1e-3)
            features[row, LOOK_FEATURE], evidence[row] = max(likeness, -1), Evidence.LOOKS
    return cues, _fused(predicted, detected)


def _add_flow(members: Sequence[_Member], cues: Records, boxes: Floats) -> dict[int, Floats]:
    """Where there are pixels, overwrite features 1 to 9 and the box. The features are NaN if no template gets there.

    Returns each template's error, by member. The later members of a group share the templates out among them.
    """
    tests = {}
    for row, (_, agent, rank, view, detection) in enumerate(members):
        if agent.templates and view.grey is not None:
            slots = rank * _MEMBER_TEMPLATES + np.arange(_MEMBER_TEMPLATES if rank else N_TEMPLATES)
            tests[row] = FlowTest(agent.templates, slots % N_TEMPLATES, view, view.boxes[detection])
    if not tests:
        return {}
    rows, (flows, found) = list(tests), run_tests(list(tests.values()))
    detected, valid = np.array([test.box for test in tests.values()]), np.isfinite(found[..., 0])
    errors = np.where(valid, flows["error"][..., 0], np.inf)
    boxes[rows] = _fused(found[np.arange(len(rows)), errors.argmin(1)], detected)
    each = np.empty((*valid.shape, 9))
    each[..., :5] = np.fmax(np.exp(-flows["error"] / _ERROR_SCALE), 0)
    each[..., 5] = flows["likeness"]
    each[..., 6] = paired_iou(found, detected[:, None])
    each[..., 7] = [(test.templates.patches @ patch(test.view, boxes[row]) + 1) / 2 for row, test in tests.items()]
    each[..., 8] = _height_ratio(found, np.array([test.templates.boxes for test in tests.values()]))
    with np.errstate(invalid="ignore"):
        cues["features"][rows, :9] = each.sum(1, where=valid[..., None]) / valid.sum(1, keepdims=True)
    cues["evidence"][rows] = Evidence.PIXELS
    return dict(zip(rows, errors, strict=True))


def _fused(found: Floats, detected: Floats) -> Floats:
    return np.where(paired_iou(found, detected)[:, None] > SAME_OBJECT_IOU, (found + detected) / 2, detected)


def _height_ratio(a: Floats, b: Floats) -> Floats:
    one, other = a[..., 3] - a[..., 1], b[..., 3] - b[..., 1]
    return np.asarray(np.minimum(one, other) / np.maximum(one, other))
