"""Apprentices on labelled footage: each follows one true identity until the expert corrects it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.boxes import paired_iou
from trackwright.learning.events import FALSE, UNKNOWN, Ledger
from trackwright.learning.recording import Recording
from trackwright.methods.common import share_inside
from trackwright.methods.mdp.agent import MOST_LOST_FRAMES, Action, Agent, Move
from trackwright.methods.mdp.policies import SAME_OBJECT_IOU, Evidence, Links, Rewards, lost_links, tracked_policy
from trackwright.methods.mdp.tracker import rewind
from trackwright.methods.mdp.views import View, views_of
from trackwright.synthetic.detector import occlusion
from trackwright.tracking.state import State

_OTHER_OBJECT_IOU = 0.2
_LEAST_INSIDE = 0.95
_MOST_FAILURES = 10
"""At one frame. Then the expert acts for the agent: noisy labels can ask for what no linear reward gives."""


@dataclass(eq=False)
class Apprentice:
    identity: int
    number: int
    """The paper's t_start: the frame to resume from."""
    last: int
    agent: Agent | None = None
    failures: int = 0


@dataclass
class Sweep:
    failed: list[Apprentice] = field(default_factory=list)
    samples: list[Floats] = field(default_factory=list)
    """Rows of features, then evidence, then +1 for a link that is right or -1 for one that is wrong."""
    steps: int = 0
    """Decisions made: agents times frames."""


class Lesson:
    """A recording, decoded once. Its grey frames wait in the file `film`, so it is cheap to send to a worker."""

    def __init__(self, recording: Recording, film: Path) -> None:
        self.frame_size, self.film = recording.frame_size, film
        self.truth = recording.counted_truth()
        self.views: list[View] = []
        self._pictures: dict[int, tuple[int, tuple[int, ...]]] = {}
        self._groups: dict[int, dict[int, list[tuple[int, int]]]] = {}
        with film.open("wb") as file:
            for view in views_of(recording.observations(with_images=True), recording.frame_size):
                if view.grey is not None:
                    self._pictures[view.number] = file.tell(), view.grey.shape
                    file.write(view.grey.tobytes())
                self.views.append(replace(view, grey=None))

        has_looks = any(view.looks is not None for view in self.views)
        self.evidence = Evidence.PIXELS if self._pictures else Evidence.LOOKS if has_looks else Evidence.BOXES

        table = recording.boxes[self._usable_rows(recording)]
        self.ledger = Ledger(self.truth, table, recording.unknown(table))
        self._first_rows = table.edges(np.arange(1, recording.length + 1))
        self._truth_edges = self.truth.edges(np.arange(1, recording.length + 1))
        self._covered = np.append(occlusion(self.truth)[0] > 0, False)
        plain = np.append(share_inside(self.truth.box, self.frame_size) > _LEAST_INSIDE, False) & ~self._covered
        rows = np.flatnonzero(plain[self.ledger.truth_rows])
        places = zip(self.ledger.identities[rows].tolist(), table.frame[rows].tolist(), strict=True)
        self._starts = dict(zip(places, (rows - self._first_rows[table.frame[rows] - 1]).tolist(), strict=True))
        """By identity and frame, a detection that an agent may start from."""

    def _usable_rows(self, recording: Recording) -> Integers:
        firsts = recording.boxes.edges(np.arange(1, recording.length + 1))
        return np.concatenate([first + view.places for first, view in zip(firsts, self.views, strict=False)])

    def apprentices(self) -> list[Apprentice]:
        """One for each identity that is ever plainly detected, at the first such frame."""
        firsts = dict(reversed(self._starts))
        lasts = dict(zip(self.truth.id.tolist(), self.truth.frame.tolist(), strict=True))
        return [Apprentice(identity, firsts[identity], lasts[identity]) for identity in sorted(firsts)]

    def active_samples(self) -> tuple[Floats, Integers]:
        """Each detection's traits, and +1 on an object, -1 on nothing, or 0 where that is not clear."""
        labels = []
        for view in self.views:
            truth = self.truth.box[self._truth_edges[view.number - 1] : self._truth_edges[view.number]]
            best = paired_iou(view.boxes[:, None], truth).max(1, initial=0)
            false = self._identities(view.number) == FALSE
            labels.append(1 * (best > SAME_OBJECT_IOU) - (false & (best < _OTHER_OBJECT_IOU)))
        return np.concatenate([view.traits for view in self.views]), np.concatenate(labels)

    def rewound(self, rewards: Rewards, group_length: int) -> "Lesson":
        """Form the observation groups, from backward tracklets under these rewards."""
        self._groups = {
            view.number: {index: [(at.number, i) for at, i in group] for index, group in view.groups.items()}
            for view in rewind(iter(self._projected()), rewards, self.frame_size, group_length)
        }
        return self

    def sweep(self, apprentices: list[Apprentice], rewards: Rewards, review: bool = False) -> Sweep:
        """Lines 7 to 21 of Algorithm 1: advance each apprentice to its next mistake, or to its end.

        In a `review`, every labelled option is a sample, and at a mistake the expert acts and the apprentice goes on.
        """
        sweep, waiting, views = Sweep(), apprentices, self._projected()
        while waiting:
            view = views[min(one.number for one in waiting) - 1]
            present = [one for one in waiting if one.number == view.number]
            sweep.steps += len(present)
            failed = self._advance(present, view, rewards, sweep, review)
            for one in present:
                one.number, one.failures = (one.number, one.failures + 1) if one in failed else (one.number + 1, 0)
            sweep.failed += failed
            waiting = [one for one in waiting if one.number <= one.last and one not in failed]
        return sweep

    def _advance(
        self, present: list[Apprentice], view: View, rewards: Rewards, sweep: Sweep, review: bool
    ) -> list[Apprentice]:
        """One frame. Those that failed are returned still Lost, just as they were before their decision."""
        agents = {one.agent: one for one in present if one.agent}
        moves = tracked_policy([agent for agent in agents if agent.state is State.TRACKED], view)
        lost = [agent for agent, one in agents.items() if agent.state is State.LOST and not self._hidden(one, view)]
        links, failed = lost_links(lost, view, np.arange(len(view.boxes))), []
        values = links.values(rewards)
        for row in np.unique(links.rows):
            one, options = agents[lost[row]], np.flatnonzero(links.rows == row)
            labels = np.array([self._label(one.identity, view.number, links.moves[at].detection) for at in options])
            choice, mistake = _judge(values[options], labels)
            if review:
                taught = np.flatnonzero(labels)
            else:
                taught = np.array([] if mistake is None or one.failures >= _MOST_FAILURES else [mistake], int)
            sweep.samples += [self._samples(one.identity, links, options[at], labels[at]) for at in taught]
            if len(taught) and not review:
                failed.append(one)
            elif choice is not None:
                moves.append(links.moves[options[choice]])
        for move in moves:
            move.agent.make(move, view)
            # An agent that has drifted off its object would teach the wrong lessons, so it starts afresh.
            if move.detection >= 0 and self._label(agents[move.agent].identity, view.number, move.detection) < 0:
                agents[move.agent].agent = None
        for one in present:
            if one.agent and one not in failed and view.number - one.agent.number >= MOST_LOST_FRAMES:
                one.agent = None
            if one.agent is None and (detection := self._starts.get((one.identity, view.number))) is not None:
                one.agent = Agent(view, detection)
                one.agent.make(Move(one.agent, Action.ACCEPT, one.agent.box, detection, 1.0), view)
        return failed

    def _samples(self, identity: int, links: Links, link: int, label: int) -> Floats:
        """A link's group, less any members that its backward tracklet found on another object."""
        cues = links.cues[links.cues["link"] == link]
        cues = cues[[self._label(identity, cue["number"], cue["detection"]) == label for cue in cues]]
        return np.column_stack([cues["features"], cues["evidence"], np.full(len(cues), label)])

    def _label(self, identity: int, number: int, detection: int) -> int:
        """+1 for a detection of this identity, -1 for one that is known not to be, and otherwise 0."""
        owner = self._identities(number)[detection]
        if owner == identity:
            return 1
        overlap = self._overlap(identity, number, self.views[number - 1].boxes[detection])
        return 0 if owner == UNKNOWN or overlap >= (_OTHER_OBJECT_IOU if owner == FALSE else SAME_OBJECT_IOU) else -1

    def _identities(self, number: int) -> Integers:
        return self.ledger.identities[self._first_rows[number - 1] : self._first_rows[number]]

    def _truth_row(self, identity: int, number: int) -> int:
        return int(self.ledger.find(np.array(identity), np.array(number)))

    def _hidden(self, apprentice: Apprentice, view: View) -> bool:
        return bool(self._covered[self._truth_row(apprentice.identity, view.number)])

    def _overlap(self, identity: int, number: int, box: Floats) -> float:
        """With the identity's true box; NaN where it has none."""
        row = self._truth_row(identity, number)
        return float(paired_iou(box, self.truth.box[row])) if row >= 0 else np.nan

    def _projected(self) -> list[View]:
        """The views with their pixels, which are read from the file only as they are touched, and their groups."""
        views = [replace(view) for view in self.views]
        film = np.asarray(np.memmap(self.film, mode="r")) if self._pictures else np.empty(0, np.uint8)
        for number, (start, (height, width)) in self._pictures.items():
            views[number - 1].grey = film[start : start + height * width].reshape(height, width)
        for number, groups in self._groups.items():
            views[number - 1].groups = {
                index: [(views[at - 1], i) for at, i in group] for index, group in groups.items()
            }
        return views


def _judge(values: Floats, labels: Integers) -> tuple[int | None, int | None]:
    """Among a Lost agent's options: the one to take, and the one that shows the policy's mistake if it made one."""
    choice, right = int(values.argmax()), np.flatnonzero(labels > 0)
    expert = int(right[values[right].argmax()]) if len(right) else None
    if values[choice] <= 0:
        return expert, expert
    return (expert, choice) if labels[choice] < 0 else (choice, None)
