"""Ground points, lines and zones, and the JSON file in which the editor keeps them."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, field_validator, model_validator

from trackwright.core.errors import InputError
from trackwright.io.atomic import PathLike, atomic_path
from trackwright.io.files import reading
from trackwright.io.sources import checked_fps
from trackwright.scene.cameras.calibration import Homography
from trackwright.scene.cameras.ground_points import fit_homography
from trackwright.scene.counting.shapes import as_line, as_zone
from trackwright.scene.reading import MAX_COORDINATE, small_text, stated_size

VERSION = 1
Number = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Point = tuple[Number, Number]
_UNITS = {"pixel": "pixels", "px": "pixels", "metre": "metres", "meter": "metres", "m": "metres"}


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class GroundPoint(_Strict):
    pixel: Point
    ground: tuple[Number | None, Number | None] = (None, None)
    """Metres, or None until they are typed."""


class Shape(_Strict):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    points: list[Point]


class Marks(_Strict):
    version: Literal[1] = 1
    frame_size: tuple[int, int] | None = None
    fps: float | None = None
    unit: Literal["pixels", "metres"] = "pixels"
    """Of the lines and zones."""
    points: list[GroundPoint] = []
    lines: list[Shape] = []
    zones: list[Shape] = []

    @field_validator("unit", mode="before")
    @classmethod
    def _spell_unit(cls, unit: Any) -> Any:
        return _UNITS.get(str(unit).strip().lower().removesuffix("s"), unit)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.frame_size:
            stated_size(*self.frame_size)
        if self.fps is not None:
            checked_fps(self.fps)
        for kind, check, shapes in ("lines", as_line, self.lines), ("zones", as_zone, self.zones):
            if len({shape.name for shape in shapes}) < len(shapes):
                raise InputError(f"Two {kind} have the same name.")
            for shape in shapes:
                check(shape.name, shape.points)
        return self

    @property
    def known_points(self) -> np.ndarray:
        """(N, 4): the pixel and the ground coordinates of each point that has both."""
        rows = np.array([(*point.pixel, *point.ground) for point in self.points], float).reshape(-1, 4)
        return np.asarray(rows[np.isfinite(rows).all(1)])

    def calibration(self) -> Homography:
        known = self.known_points
        return replace(fit_homography(known[:, :2], known[:, 2:]), frame_size=self.frame_size, fps=self.fps)

    def save(self, path: PathLike) -> None:
        """With a line of text for each mark."""

        def text(value: Any) -> str:
            if isinstance(value, list) and value:
                return "[\n    " + ",\n    ".join(map(text, value)) + "\n  ]"
            return json.dumps(value)

        entries = ",\n".join(f'  "{key}": {text(value)}' for key, value in self.model_dump().items())
        with atomic_path(path) as temporary:
            temporary.write_text(f"{{\n{entries}\n}}\n", "utf-8")


def marks_beside(project: PathLike) -> Path:
    return Path(project).with_suffix(".marks.json")


def read_marks(path: PathLike) -> Marks:
    with reading(path, "marks"):
        return parse_marks(json.loads(small_text(path)))


def parse_marks(document: Any) -> Marks:
    if isinstance(document, dict) and isinstance(version := document.get("version"), int) and version > VERSION:
        raise InputError(f"it has format version {version}, and this Trackwright reads {VERSION}. Upgrade it.")
    try:
        return Marks.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{place}: {cause}." if place else cause) from None
