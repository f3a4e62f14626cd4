"""One target: its Markov decision process, its motion and its look."""

from collections import Counter, deque
from enum import Enum
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.methods.common import centres
from trackwright.methods.mdp.templates import N_TEMPLATES, Templates
from trackwright.methods.mdp.views import View
from trackwright.tracking.state import State

_PATH_LENGTH = 10
MOST_LOST_FRAMES = 50


class Action(Enum):
    """a1 to a7, each as the state that it leaves and the state that it enters."""

    ACCEPT = State.ACTIVE, State.TRACKED
    REJECT = State.ACTIVE, State.INACTIVE
    FOLLOW = State.TRACKED, State.TRACKED
    LOSE = State.TRACKED, State.LOST
    WAIT = State.LOST, State.LOST
    LINK = State.LOST, State.TRACKED
    END = State.LOST, State.INACTIVE


class Move(NamedTuple):
    """Where a policy would put an agent in this frame."""

    agent: "Agent"
    action: Action
    box: Floats
    detection: int
    """Or -1."""
    overlap: float
    """The box's IoU with its nearest detection."""
    errors: Floats | None = None
    """The flow's error from each template, by which the worst is replaced."""


class Agent:
    """It is born Active, at a detection."""

    def __init__(self, view: View, detection: int) -> None:
        self.state = State.ACTIVE
        self.number, self.box = view.number, view.boxes[detection]
        """The last frame in which it was Tracked, and its box there."""
        self.n_tracked = 0
        self.identity = 0
        self.score = 0.0
        self.classes: Counter[int] = Counter()
        self.templates: Templates | None = None
        self.look: Floats | None = None
        """The running mean of its detections' looks, of unit length."""
        self._path: deque[tuple[int, Floats]] = deque(maxlen=_PATH_LENGTH)
        self._velocity: Floats = np.zeros(4)

    def take(self, action: Action) -> None:
        before, after = action.value
        assert before is self.state
        self.state = after

    def predict(self, number: int) -> Floats:
        return np.asarray(self.box + self._velocity * (number - self.number))

    def make(self, move: Move, view: View) -> None:
        """Take an action that ends in Tracked, and remember what was seen there."""
        self.take(move.action)
        self.number, self.box = view.number, move.box
        self.n_tracked += 1
        centre = centres(move.box)
        self._path.append((view.number, centre))
        first_number, first_centre = self._path[0]
        velocity = (centre - first_centre) / max(view.number - first_number, 1)
        self._velocity = np.concatenate([velocity, velocity])
        if self.templates and move.errors is not None:
            self.templates.replace_worst(
                move.errors, view, move.box, move.overlap, as_anchor=move.action is Action.LINK
            )
        elif view.grey is not None:
            self.templates = Templates(view, move.box)
        if move.detection >= 0:
            self.score = view.detections[move.detection, 4]
            self.classes[int(view.detections[move.detection, 5])] += 1
            if view.looks is not None:
                look = view.looks[move.detection]
                if self.look is not None:
                    look = look + (min(self.n_tracked, N_TEMPLATES) - 1) * self.look
                self.look = look / np.linalg.norm(look) if look.any() else None
