"""The places where tracks may be wrong, and what can be measured about each.

A place is a pair of boxes, `a` before `b`. In one track, the question is whether to cut between them. In two,
it is whether they show one object. Only detected boxes count, since filled ones hide the gaps.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from trackwright.core.arrays import Floats, Integers, Records
from trackwright.core.boxes import paired_iou
from trackwright.core.tables import Detections
from trackwright.evaluation.matching import Overlaps
from trackwright.review.rows import by_track, to_detections
from trackwright.tracking.rewind.odds import link_odds

MOMENT_SECONDS = 0.5
_LONGEST_STRAY_SECONDS = 1.0
_LEAST_IOU = 0.15
_LOOK_AHEAD_SECONDS = 1.0
"""Speed is not trusted for longer."""


class Evidence:
    def __init__(self, rows: Records, fps: float, frame_size: tuple[int, int] | None) -> None:
        """`rows` are detected boxes with a width and a height, and there is at least one."""
        self.rows, self.fps = by_track(rows), fps
        self.frame, self.id, self.box = self.rows["frame"], self.rows["id"], self.rows["box"]
        self.first, self.last = self.id.searchsorted(self.id), self.id.searchsorted(self.id, "right") - 1
        """For each box, the rows at which its track starts and ends."""
        self.centre, self.size = (self.box[:, :2] + self.box[:, 2:]) / 2, self.box[:, 2:] - self.box[:, :2]
        self.limits = np.array(frame_size or self.box[:, 2:].max(0))
        self.moment = max(round(MOMENT_SECONDS * fps), 2)

        order = self.frame.argsort(kind="stable")
        table = to_detections(self.rows.take(order))
        odds = link_odds(table, fps, frame_size)
        keys = order[odds.previous] * len(order) + order[odds.detection]
        ascending = keys.argsort()
        self._odds_keys = np.append(keys[ascending], len(order) ** 2)
        self._odds = np.zeros((len(keys) + 1, 4), np.float32)
        for column, values in enumerate((odds.probability, odds.chosen, odds.forward, odds.backward)):
            self._odds[:-1, column] = values[ascending]

        self._beside, self._across = (self._overlapping(table, order, lag) for lag in (0, 1))
        self.crowding = np.zeros(len(order))
        np.maximum.at(self.crowding, self._beside[0], self._beside[2])

    def _overlapping(self, table: Detections, order: Integers, lag: int) -> tuple[Integers, Integers, Floats]:
        """Boxes of two tracks that overlap, the second `lag` frames later, and their IoU."""
        cells = Overlaps.between(replace(table, frame=table.frame + lag), table)
        a, b = order[cells.rows], order[cells.columns]
        kept = (self.id[a] != self.id[b]) & (cells.ious > _LEAST_IOU)
        return a[kept], b[kept], cells.ious[kept]

    def places(self) -> tuple[Integers, Integers]:
        """Each pair once. A short track is the pair of its last box and its first; a duplicate is in one frame."""
        rows = np.arange(len(self.id))
        starts, ends = rows[rows == self.first], rows[rows == self.last]
        is_tail = np.diff(self.frame, append=-1) != 1
        is_tail[ends] = True
        is_head = np.roll(is_tail, 1)
        own = rows[rows != self.last]
        shaky = self._best(
            own, own + 1, self.surprise(own, own + 1) + self.crowding[own] - self.odds(own, own + 1)[:, 0]
        )
        a, b, ious = self._across
        loose = is_tail[a] | is_head[b]
        weighed = np.divmod(self._odds_keys[:-1][self._odds[:-1, 0] > 0.01], len(rows))
        rivals = self.id[weighed[0]] != self.id[weighed[1]]
        short = self.frame[ends] - self.frame[starts] < _LONGEST_STRAY_SECONDS * self.fps
        found = [
            shaky,
            (own[is_tail[own]], own[is_tail[own]] + 1),
            self._best(a, b, ious),
            self._best(a[loose], b[loose], ious[loose] + (a == self.last[a])[loose] + (b == self.first[b])[loose]),
            (weighed[0][rivals], weighed[1][rivals]),
            self._nearest(ends, starts),
            self._nearest(rows[is_tail], starts),
            self._nearest(ends, rows[is_head]),
            self._nearest(rows[is_tail], rows[is_head], count=4),
            self._duplicates(),
            (ends[short], starts[short]),
        ]
        return np.divmod(np.unique(np.concatenate([a * len(rows) + b for a, b in found])), len(rows))

    def odds(self, a: Integers, b: Integers) -> Floats:
        """Rewind's probability for each link, and whether it, its forward pass and its backward pass made it."""
        keys = a * len(self.id) + b
        places = self._odds_keys.searchsorted(keys)
        return np.asarray(self._odds[np.where(self._odds_keys[places] == keys, places, -1)])

    def surprise(self, a: Integers, b: Integers) -> Floats:
        """How badly the motion and size before `a` fit those after `b`, in box sizes."""
        return np.asarray(np.sum(self._misfits(a, b)[1:5], 0) / 2)

    def margin(self, rows: Integers) -> Floats:
        """How far the boxes are from the frame's edge, in box sizes."""
        return np.asarray((np.minimum(self.box[rows, :2], self.limits - self.box[rows, 2:]) / self.size[rows]).min(1))

    def stakes(self, a: Integers, b: Integers) -> Floats:
        """For how many seconds the identity would be wrong."""
        return np.asarray(np.minimum(a - self.first[a] + 1, self.last[b] - b + 1) / self.fps)

    def features(self, a: Integers, b: Integers) -> Floats:
        """A row for each place. After a change here, the ranking must be fitted again."""
        joins, frames = self.id[a] != self.id[b], self.frame[b] - self.frame[a]
        heir, sire = self._step(a, 1), self._step(b, -1)
        surprise, typical = self.surprise(a, b), np.median(self.surprise(a, heir)) + 0.01
        columns = [joins, frames == 0, ~joins & (b <= a), np.log1p(abs(frames)), np.log1p(abs(frames) / self.fps)]
        columns += [np.log(0.02 + misfit) for misfit in self._misfits(a, b)]
        columns += [np.log(0.1 + surprise / typical), paired_iou(self.box[a], self.box[b]), *self.odds(a, b).T[1:]]
        # This link, the two that it would replace, and the one that a swap would also make.
        for tail, head, exists in (
            (a, b, True),
            (a, heir, heir > a),
            (sire, b, sire < b),
            (sire, heir, (heir > a) & (sire < b)),
        ):
            stated = np.where(head == tail + 1, self.rows["link_confidence"][head], np.nan)
            probability = np.fmin(self.odds(tail, head)[:, 0], stated).clip(1e-3, 1 - 1e-3)
            gap = np.log1p(abs(self.frame[head] - self.frame[tail]))
            measures = np.log(probability / (1 - probability)), np.log(0.02 + self.surprise(tail, head)), gap, 1
            columns += [np.broadcast_to(measure * exists, len(a)) for measure in measures]
        scores = np.sort(self.rows["score"])  # Ranks, since each detector has its own scale.
        rank = (scores.searchsorted(self.rows["score"]) + scores.searchsorted(self.rows["score"], "right")) / len(
            scores
        )
        for row in a, b:
            best = np.full(len(self.id), np.inf)
            np.minimum.at(best, row, surprise)
            near = [
                self._step(row, steps) for steps in (-self.moment, -self.moment // 3, self.moment // 3, self.moment)
            ]
            columns += [
                np.log(0.02 + surprise - best[row]),
                np.log1p((row - self.first[row]) * 10 / self.fps),
                np.log1p((self.last[row] - row) * 10 / self.fps),
                np.log1p(abs(self.frame[near[-1]] - self.frame[near[0]] - (near[-1] - near[0])) / self.moment),
                self.margin(row).clip(0, 1),
                np.log(self.size[row, 1] / np.median(self.size[:, 1])).clip(-2, 2),
                rank[row],
                np.mean([rank[other] for other in near], 0),
                self.crowding[row],
                *(self.crowding[other] for other in near),
            ]
        return np.column_stack([column.astype(np.float32) for column in columns])

    def _step(self, rows: Integers, steps: int) -> Integers:
        """So many boxes along the same track, or as far as it goes."""
        return np.asarray((rows + steps).clip(self.first[rows], self.last[rows]))

    def _misfits(self, a: Integers, b: Integers) -> list[Floats]:
        """Distance, plain and from each path; change of width, of height, of lasting size and of speed."""
        earlier, later = self._step(a, -self.moment), self._step(b, self.moment)
        speeds = [
            (self.centre[end] - self.centre[start]) / (self.frame[end] - self.frame[start] + 0.2 * self.moment)[:, None]
            for start, end in ((earlier, a), (b, later))
        ]
        scale, shift = (self.size[a] + self.size[b]) / 2, self.centre[b] - self.centre[a]
        frames = (self.frame[b] - self.frame[a]).clip(0, _LOOK_AHEAD_SECONDS * self.fps)[:, None]
        offsets = shift, shift - speeds[0] * frames, shift - speeds[1] * frames, (speeds[1] - speeds[0]) * self.moment
        *distances, turn = (np.hypot(*(offset / scale).T) for offset in offsets)
        lasting = abs(np.log((self.size[later, 1] + self.size[b, 1]) / (self.size[earlier, 1] + self.size[a, 1])))
        return [*distances, *abs(np.log(self.size[b] / self.size[a])).T, lasting, turn]

    def _best(self, a: Integers, b: Integers, merit: Floats) -> tuple[Integers, Integers]:
        """Of the pairs of two tracks in one moment, the one with most merit."""
        groups = np.array([self.frame[a] // self.moment, self.id[a], self.id[b]])
        order = np.lexsort((-merit, *groups))
        chosen = order[np.diff(groups[:, order], prepend=-1).any(0)]
        return a[chosen], b[chosen]

    def _nearest(self, tails: Integers, heads: Integers, count: int = 8) -> tuple[Integers, Integers]:
        """Tails, and the later heads of other tracks that are nearest to them in place, size and time."""
        height = np.median(self.size[:, 1])
        points = [
            np.column_stack(
                [self.centre[rows] / height, 2 * np.log(self.size[rows, 1]), self.frame[rows] / self.fps / 3 + lag]
            )
            for rows, lag in ((tails, 0.15), (heads, 0))
        ]
        few = len(heads) <= len(tails)
        found = KDTree(points[not few]).query(points[few], np.arange(min(count, len(points[not few]))) + 1)[1]
        asked = np.repeat(np.arange(len(found)), found.shape[1])
        a, b = (tails[found.ravel()], heads[asked]) if few else (tails[asked], heads[found.ravel()])
        kept = (self.frame[a] < self.frame[b]) & (self.id[a] != self.id[b])
        return a[kept], b[kept]

    def _duplicates(self) -> tuple[Integers, Integers]:
        """For two tracks that lie on each other for most of the time that they share, a pair from the middle of it."""
        a, b, ious = self._beside
        close = (ious > 0.5) & (self.first[a] < self.first[b])
        order = np.lexsort((a[close], self.first[b[close]], self.first[a[close]]))
        a, b = a[close][order], b[close][order]
        _, starts, counts = np.unique(
            self.first[a] * len(self.id) + self.first[b], return_index=True, return_counts=True
        )
        a, b = a[starts + counts // 2], b[starts + counts // 2]
        shared = np.minimum(*self.frame[self.last[[a, b]]]) - np.maximum(*self.frame[self.first[[a, b]]]) + 1
        return a[counts > shared / 2], b[counts > shared / 2]
