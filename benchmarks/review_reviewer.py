"""A scripted reviewer, who answers from the ground truth and works with the editor's own edits."""

from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import trackwright as tw
from trackwright.evaluation.clear import Matches
from trackwright.evaluation.comparison import Comparison
from trackwright.evaluation.matching import MIN_IOU
from trackwright.evaluation.protocols import choose_protocol, on_distractors
from trackwright.io.sources import Source
from trackwright.review import edits
from trackwright.review.doubts import describe, still_open
from trackwright.review.opening import create_project
from trackwright.review.rows import by_frame, to_tracks

NEAR_SECONDS = 0.5


class Reviewer:
    def __init__(self, source: Source, tracks: tw.Tracks, path: Path) -> None:
        self.project = create_project(path, source, tracks)
        self.rows = by_frame(self.project.board.rows())
        self.frames = np.zeros(len(self.rows) + 1, int)
        self.frames[self.rows["serial"]] = self.rows["frame"]
        self._applied = []

        truth = tw.read_truth(source.truth)
        counted = self.rows[~on_distractors(truth, to_tracks(self.rows))]
        comparison = Comparison(truth, to_tracks(self.rows), choose_protocol(truth))
        serials, objects, cells, matches = (
            counted["serial"],
            comparison.truth.owner,
            comparison.overlaps,
            Matches(comparison),
        )
        self._counted, self._n_true = serials, len(objects)
        self._hits = objects[cells.rows[cells.ious >= MIN_IOU]], serials[cells.columns[cells.ious >= MIN_IOU]]
        self.objects = np.full(len(self.frames), -1)
        """By serial number, the true object that a box is matched with."""
        self.objects[serials[matches.columns]] = objects[matches.rows]
        again = np.flatnonzero(np.diff(objects[matches.rows]) == 0)
        links = serials[np.column_stack([matches.columns[again], matches.columns[again + 1]])]
        self._links = links[self.frames[links[:, 1]].argsort(kind="stable")]

    def errors(self):
        """The identity switches in order of time: the object's last box in one track, and its first in the next."""
        owners = self.project.board.owners[self._links]
        return self._links[(owners[:, 0] != owners[:, 1]) & (owners >= 0).all(1)]

    def pointed_at(self, doubts, errors):
        """(doubts, errors): whether a box of the doubt is on the same track as one of the error, and near in time."""
        owners, reach = self.project.board.owners, max(NEAR_SECONDS * self.project.fps, 1)
        found = np.zeros((len(doubts), len(errors)), bool)
        for ours in doubts.T:
            for theirs in errors.T:
                near = abs(self.frames[ours, None] - self.frames[theirs]) <= reach
                found |= near & (owners[ours, None] == owners[theirs])
        return found

    def idf1(self):
        owners = self.project.board.owners
        objects, tracks = self._hits[0], owners[self._hits[1]]
        width = self.project.board.next_id
        shared = np.bincount((objects * width + tracks)[tracks >= 0], minlength=(objects.max(initial=0) + 1) * width)
        shared = shared.reshape(-1, width)
        hits = shared[linear_sum_assignment(shared, maximize=True)].sum()
        return 200 * hits / (self._n_true + (owners[self._counted] >= 0).sum())

    def in_time_order(self):
        """IDF1 after each action, for one who sees every error at no cost and mends the earliest."""
        curve, frame = [], 0
        for _ in range(3 * len(self.errors())):
            errors = self.errors()
            if not len(errors := errors[self.frames[errors[:, 1]] >= frame]):
                break
            frame = self.frames[errors[0, 1]]
            self._mend(*errors[0])
            curve.append(self.idf1())
        return curve

    def through_queue(self, suspects, goal=np.inf):
        """IDF1 after each action. Every answer is one, and mending by hand what a wrong fix points at is another."""
        curve, score = [], self.idf1()
        for suspect in suspects.reshape(-1, 1):
            if score >= goal:
                break
            if not len(still_open(self.project, suspect)):
                continue
            done, errors = len(self._applied), self.errors()
            shown = errors[self.pointed_at(suspect["boxes"], errors)[0]]
            self._do(**describe(self.project, suspect[0])["fix"])
            if (round(self.idf1(), 6), -len(self.errors())) <= (round(score, 6), -len(errors)):
                self.undo(done)
                for error in shown:
                    self._mend(*error)
                    if self.idf1() > score:
                        curve.append(score)
                        break
                    self.undo(done)
            curve.append(score := self.idf1())
        return curve

    def undo(self, keep=0):
        while len(self._applied) > keep:
            change = self._applied.pop()
            self.project.board.apply(change.added, change.removed)

    def _mend(self, before, after):
        """Link the two boxes, cutting off whatever is in the way. It counts as one action."""
        board = self.project.board
        if board.track(board.owners[before])["frame"][-1] > self.frames[before]:
            self._do("split", track=board.owners[before], frame=self.frames[before] + 1)
        if board.track(board.owners[after])["frame"][0] < self.frames[after]:
            self._do("split", track=board.owners[after], frame=self.frames[after])
        self._do("merge", track=board.owners[before], other=board.owners[after])

    def _do(self, action, **arguments):
        change = edits.plan(self.project, action, arguments)
        self.project.board.apply(change.removed, change.added)
        self._applied.append(change)
