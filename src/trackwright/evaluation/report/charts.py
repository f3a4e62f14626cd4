"""The report's charts, as SVG whose size does not depend on the number of boxes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.evaluation.clear import Matches
from trackwright.evaluation.hota import ALPHAS
from trackwright.evaluation.incidents import Incident
from trackwright.evaluation.report.markup import tag

_COLOURS = 8
_LEFT, _TOP, _WIDTH, _HEIGHT = 30, 8, 300, 180
_MAX_BINS = 200
_AXIS, _REACH = 62, 40
"""In a timeline, misses rise from the axis and false boxes hang from it, at most this far."""


def colour_class(tracker: int) -> str:
    return f"tracker{tracker % _COLOURS}"


def threshold_chart(field: str, curves: dict[str, Floats]) -> Element:
    """One figure in percent against the threshold of IoU, with a line for each tracker."""
    parts = []
    for share in (0.0, 0.25, 0.5, 0.75, 1.0):
        y = _TOP + _HEIGHT * (1 - share)
        parts += [
            tag("line.grid", x1=_LEFT, x2=_LEFT + _WIDTH, y1=y, y2=y),
            tag("text", f"{100 * share:g}", x=_LEFT - 6, y=y + 4, text_anchor="end"),
            tag("text", f"{share:g}", x=_LEFT + _WIDTH * share, y=_TOP + _HEIGHT + 16, text_anchor="middle"),
        ]
    for place, (name, curve) in enumerate(curves.items()):
        xs, ys = _LEFT + _WIDTH * ALPHAS, _TOP + _HEIGHT * (1 - curve / 100)
        points = " ".join(f"{x:.0f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
        hint = tag("title", f"{name}: {curve.mean():.1f} on average")
        parts.append(tag(f"polyline.curve.{colour_class(place)}", hint, points=points))
    size = f"0 0 {_LEFT + _WIDTH + 6} {_TOP + _HEIGHT + 22}"
    return tag("svg", *parts, viewBox=size, role="img", aria_label=f"{field} against the threshold of IoU")


class Timeline(NamedTuple):
    """The axes of one sequence, which its trackers share."""

    first_frame: int
    frames: int
    peak: float
    """The most errors of one kind a frame, as a mean over a bin."""

    @classmethod
    def spanning(cls, trackers: Sequence[Matches]) -> "Timeline":
        ends = [side.frame[[0, -1]] for one in trackers for side in (one.truth, one.tracks) if len(side)]
        first, last = (int(np.min(ends)), int(np.max(ends))) if ends else (1, 1)
        unscaled = cls(first, last - first + 1, 1.0)
        return unscaled._replace(peak=max(float(rate.max()) for one in trackers for rate in unscaled._rates(one)))

    def draw(self, matches: Matches, incidents: Sequence[Incident]) -> Element:
        """The incidents are marked with their places in the list, from 1."""
        scale = _REACH / (self.peak or 1)
        misses, false = (np.ceil(rate * scale - 1e-9).astype(int) for rate in self._rates(matches))
        switches = np.unique(self._bin(matches.truth.frame[matches.rows[matches.switches]]))
        areas = tag(
            "svg",
            tag("path.miss", d=_steps(-misses)),
            tag("path.false_positive", d=_steps(false)),
            tag("path.switch.ticks", d="".join(f"M{place}.5 {_AXIS - 7}v14" for place in switches)),
            viewBox=f"0 0 {self._bins} {_AXIS + _REACH}",
            height=_AXIS + _REACH,
            preserveAspectRatio="none",
        )
        return tag(
            "svg.timeline",
            tag("line.grid", x1=0, x2="100%", y1=_AXIS, y2=_AXIS),
            areas,
            *self._markers(incidents),
            *self._frame_labels(),
            height=_AXIS + _REACH + 18,
            role="img",
            aria_label="Errors by frame",
        )

    @property
    def _bins(self) -> int:
        return min(self.frames, _MAX_BINS)

    def _bin(self, frames: Integers) -> Integers:
        return np.searchsorted(self._edges(), frames - self.first_frame, "right") - 1

    def _edges(self) -> Integers:
        return np.array([edge * self.frames // self._bins for edge in range(self._bins + 1)])

    def _rates(self, matches: Matches) -> list[Floats]:
        erring = matches.truth.frame[matches.misses()], matches.tracks.frame[matches.false_positives()]
        return [np.bincount(self._bin(frames), minlength=self._bins) / np.diff(self._edges()) for frames in erring]

    def _percent(self, frame: int) -> float:
        return 100 * (frame - self.first_frame + 0.5) / self.frames

    def _markers(self, incidents: Sequence[Incident]) -> Iterator[Element]:
        """Numbers that would cover each other step aside, and their lines keep pointing at the frame."""
        places = np.array([self._percent(incident.views[-1].frame) for incident in incidents])
        order = np.argsort(places, kind="stable")
        room = 1.9 * np.arange(len(order))
        spread = np.minimum(np.maximum.accumulate(places[order] - room), 100 - room.max(initial=0)) + room
        for place, percent in zip(order.tolist(), spread, strict=True):
            x, aside = f"{places[place]:.1f}%", f"{percent:.1f}%"
            yield tag(
                f"g.marker.{incidents[place].kind}",
                tag("line", x1=aside, x2=x, y1=9, y2=_AXIS),
                tag("circle", cx=aside, cy=9, r=8),
                tag("text", str(place + 1), x=aside, y=13, text_anchor="middle"),
            )

    def _frame_labels(self) -> Iterator[Element]:
        step = next(m * 10**power for power in range(20) for m in (1, 2, 5) if m * 10**power * 7 >= self.frames)
        for frame in range(-(-self.first_frame // step) * step, self.first_frame + self.frames, step):
            x = f"{self._percent(frame):.1f}%"
            yield tag("text", f"{frame:,}", x=x, y=_AXIS + _REACH + 15, text_anchor="middle")


def _steps(heights: Integers) -> str:
    """The outline of bars that are 1 wide and stand on the axis."""
    rises = np.diff(heights, prepend=0, append=0)
    return f"M0 {_AXIS}" + "".join(f"H{place}v{rises[place]}" for place in np.flatnonzero(rises))
