"""The ground points, lines and zones of a project, which are kept in a JSON file beside it."""

import hashlib
import threading
from typing import Any

import numpy as np

from trackwright.core.errors import InputError
from trackwright.review.project import Project
from trackwright.review.store import SaveError, StaleError
from trackwright.scene.inputs import clock_of
from trackwright.scene.marks import Marks, marks_beside, parse_marks, read_marks

Json = dict[str, Any]
_DRAWN = {"points", "lines", "zones"}
_GRID_CELLS = 10
"""At most this many span the ground points, and as many again lie round them."""


class Marking:
    def __init__(self, project: Project) -> None:
        self.path = marks_beside(project.store.path)
        self._source = project.source
        self._lock = threading.Lock()

    def describe(self) -> Json:
        """For the page: the marks, and under `marked` what follows from them."""
        try:
            marks = self._read()
        except InputError as error:
            return {"marks": Marks().model_dump(include=_DRAWN), "marked": {"revision": "none", "fault": str(error)}}
        return {"marks": marks.model_dump(include=_DRAWN), "marked": self._facts(marks)}

    def save(self, base: str, drawn: Json) -> Json:
        """Replace the marks of revision `base`. A file that cannot be read is never written over."""
        with self._lock:
            old = self._read()
            size = self._source.frame_size or old.frame_size
            fps = (clock_of(self._source).fps if self._source.path.exists() else None) or old.fps
            new = parse_marks({key: drawn.get(key, []) for key in _DRAWN} | {"frame_size": size, "fps": fps})
            if _revision(old) not in (base, _revision(new)):
                raise StaleError
            try:
                new.save(self.path)
            except InputError as error:
                raise SaveError(str(error)) from error
        return {"marked": self._facts(new)}

    def _read(self) -> Marks:
        marks = read_marks(self.path) if self.path.exists() else Marks()
        if len({marks.frame_size, self._source.frame_size} - {None}) > 1:
            raise InputError(f"{self.path} was drawn on frames of another size. Move it away to start again.")
        if marks.unit != "pixels":
            raise InputError(f"{self.path} is in {marks.unit}, and the editor draws pixels. Move it away to draw.")
        return marks

    def _facts(self, marks: Marks) -> Json:
        facts = {"revision": _revision(marks), "file": str(self.path.resolve())}
        try:
            return facts | (_grid(marks) if len(marks.known_points) >= 4 else {})
        except InputError as error:
            return facts | {"doubt": str(error)[0].upper() + str(error)[1:]}


def _revision(marks: Marks) -> str:
    return hashlib.sha256(marks.model_dump_json(include=_DRAWN).encode()).hexdigest()


def _grid(marks: Marks) -> Json:
    """Squares on the ground, as pieces of line in the image, by which a person can judge the camera."""
    calibration, known = marks.calibration(), marks.known_points
    span = np.ptp(known[:, 2:], axis=0).max()
    steps = 10 ** np.floor(np.log10(span / _GRID_CELLS)) * np.array([1, 2, 5, 10])
    step = float(steps[steps >= span / _GRID_CELLS][0])
    ticks = np.arange(-_GRID_CELLS, _GRID_CELLS + 1)
    nodes = (np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2) + (known[:, 2:].mean(0) / step).round()) * step
    pixels = calibration.to_image(np.column_stack([nodes, np.zeros(len(nodes))])).reshape(len(ticks), len(ticks), 2)
    pieces = np.vstack([np.dstack([way[:-1], way[1:]]).reshape(-1, 4) for way in (pixels, pixels.swapaxes(0, 1))])
    seen = calibration.to_image(np.column_stack([known[:, 2:], np.zeros(len(known))]))
    misfit = float(np.hypot(*(seen - known[:, :2]).T).max())
    return {"step": step, "misfit": misfit, "grid": pieces[np.isfinite(pieces).all(1)].round(1).tolist()}
