"""What `count` found: each crossing and visit, and their sums."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from trackwright.core.arrays import Integers, Records
from trackwright.io.atomic import PathLike, atomic_path
from trackwright.io.formats.csv import as_text
from trackwright.io.formats.delimited import write_delimited
from trackwright.scene.inputs import Clock
from trackwright.scene.trajectories import check_csv_destination

Figures = dict[str, Any]
Unit = Literal["pixels", "metres"]
_SUMS = (
    *("forward", "backward", "forward_is", "visits", "objects", "peak_occupancy", "mean_occupancy"),
    *(f"{figure}_dwell_{unit}" for unit in ("seconds", "frames") for figure in ("mean", "max", "total")),
)


@dataclass(frozen=True, eq=False)
class Counts:
    unit: Unit
    crossings: dict[str, Records]
    """For each line, in order of time: `frame`, `id`, `class_id` and `forward`."""
    visits: dict[str, Records]
    """For each zone, in order of time: `frame`, `last_frame`, `id` and `class_id`."""
    forward_is: dict[str, str]
    """For each line, roughly which way forward is."""
    class_names: dict[int, str]
    length: int
    """The number of frames, over which occupancy is averaged."""
    clock: Clock

    @property
    def lines(self) -> dict[str, Figures]:
        """By name: the crossings `forward` and `backward`, and the same for each of the `classes`."""
        return {
            name: _line_figures(rows)
            | {"forward_is": self.forward_is[name]}
            | {"classes": {label: _line_figures(part) for label, part in self._by_class(rows)}}
            for name, rows in self.crossings.items()
        }

    @property
    def zones(self) -> dict[str, Figures]:
        """By name: `visits`, `objects`, occupancy and dwell time, and the same for each of the `classes`."""
        return {
            name: self._zone_figures(rows)
            | {"classes": {label: self._zone_figures(part) for label, part in self._by_class(rows)}}
            for name, rows in self.visits.items()
        }

    def occupancy(self, zone: str) -> Integers:
        """How many objects are in the zone in frames 1, 2 and so on."""
        return _occupancy(self.visits[zone], np.arange(1, self.length + 1))

    def save(self, path: PathLike) -> None:
        """The sums as CSV: a row for each line and zone, and under it one for each class if there are several."""
        rows = [
            [kind, as_text(name), label and as_text(label), *(_cell(figures.get(key)) for key in _SUMS)]
            for kind, shapes in (("line", self.lines), ("zone", self.zones))
            for name, whole in shapes.items()
            for label, figures in with_classes(whole)
        ]
        _write(path, ["kind", "name", "class", *_SUMS], rows)

    def save_events(self, path: PathLike) -> None:
        """Each crossing and each visit as CSV."""
        lines = []
        for name, rows in [*self.crossings.items(), *self.visits.items()]:
            unknown, is_visit = np.full(len(rows), None), "last_frame" in rows.dtype.names
            columns = (
                np.full(len(rows), "visit") if is_visit else np.where(rows["forward"], "forward", "backward"),
                rows["id"],
                np.array([as_text(self._label(number)) for number in rows["class_id"].tolist()]),
                rows["frame"],
                self.clock(rows["frame"]).round(5) if self.clock.is_known else unknown,
                rows["last_frame"] if is_visit else unknown,
                self._dwell(rows).round(5) if is_visit and self.clock.is_known else unknown,
            )
            lines += [(as_text(name), *cells) for cells in zip(*(column.tolist() for column in columns), strict=True)]
        header = "name", "event", "id", "class", "frame", "time", "last_frame", "dwell_seconds"
        _write(path, header, sorted(lines, key=lambda cells: cells[4]))

    def save_occupancy(self, path: PathLike) -> None:
        """A row for each frame and a column for each zone, as CSV."""

        def columns(part: slice) -> list[Any]:
            frames = np.arange(*part.indices(self.length)) + 1
            times = self.clock(frames).round(5) if self.clock.is_known else [None] * len(frames)
            return [frames, times, *(_occupancy(rows, frames) for rows in self.visits.values())]

        check_csv_destination(path)
        with atomic_path(path) as temporary:
            _write(temporary, ["frame", "time", *map(as_text, self.visits)], [])
            write_delimited(temporary, self.length, columns)

    def _zone_figures(self, rows: Records) -> Figures:
        frames = rows["last_frame"] - rows["frame"] + 1
        figures: Figures = {
            "visits": len(rows),
            "objects": len(np.unique(rows["id"])),
            "peak_occupancy": int(_occupancy(rows, rows["frame"]).max(initial=0)),
            "mean_occupancy": round(float(frames.sum()) / max(self.length, 1), 5),
        }
        for unit, dwell in ("seconds", self._dwell(rows)), ("frames", frames):
            sums = {"mean": dwell.sum() / max(len(rows), 1), "max": dwell.max(initial=0), "total": dwell.sum()}
            known = unit == "frames" or self.clock.is_known
            figures |= {f"{key}_dwell_{unit}": round(value.item(), 5) if known else None for key, value in sums.items()}
        return figures

    def _dwell(self, rows: Records) -> np.ndarray:
        return self.clock(rows["last_frame"] + 1) - self.clock(rows["frame"])

    def _by_class(self, rows: Records) -> list[tuple[str, Records]]:
        """Classes of one name are one."""
        numbers, which = np.unique(rows["class_id"], return_inverse=True)
        labels = np.array([self._label(number) for number in numbers.tolist()], object)
        return [(label, rows[(labels == label)[which]]) for label in dict.fromkeys(labels)]

    def _label(self, number: int) -> str:
        return self.class_names.get(number) or f"class {number}"


def with_classes(figures: Figures) -> list[tuple[str, Figures]]:
    """The whole, with no label, and then each class if there are several."""
    return [("", figures), *(figures["classes"].items() if len(figures["classes"]) > 1 else ())]


def _line_figures(rows: Records) -> Figures:
    return {"forward": int(rows["forward"].sum()), "backward": int((~rows["forward"]).sum())}


def _occupancy(visits: Records, frames: Integers) -> Integers:
    return np.searchsorted(visits["frame"], frames, "right") - np.searchsorted(np.sort(visits["last_frame"]), frames)


def _cell(value: Any) -> Any:
    return as_text(value) if isinstance(value, str) else value


def _write(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    check_csv_destination(path)
    with atomic_path(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
