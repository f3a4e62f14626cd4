"""What every format reads into, and the checks that turn it into a table."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.core.errors import InputError
from trackwright.core.tables import Detections, Tracks
from trackwright.io.limits import MAX_BOXES_A_FRAME, MAX_FRAME

MISSING = ["", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"]
"""How programs write an empty cell."""
_MAX_WHOLE = 2**53 - 1
"""Larger whole numbers do not survive being read as floats."""


@dataclass(frozen=True)
class Options:
    """What some formats need to know and their files do not say."""

    frame_size: tuple[int, int] | None = None
    """Width and height in pixels."""
    fps: float | None = None
    length: int | None = None
    """The number of frames in the recording."""
    first_frame: int | None = None
    """The number that the file being read gives its first frame, if not the format's usual one."""
    frame_names: Sequence[str] | None = None
    """The file names of the frames in order, where the recording is a folder of images."""
    video: str | None = None
    """The address at which a labelling tool finds the video."""
    truth: bool = False
    """Whether the file being read is known to be ground truth."""

    def scale(self, purpose: str) -> Floats:
        """What turns a box from fractions of the frame into pixels."""
        if not self.frame_size or min(self.frame_size) <= 0:
            raise InputError(f"{purpose} needs the size of the frames: give the video, or --frame-size WIDTHxHEIGHT.")
        return np.tile(np.asarray(self.frame_size, float), 2)

    def frames_of(self, files: Sequence[str]) -> list[int] | None:
        """The frame of the image that each file is named after, if they all have one."""
        frames = {PureWindowsPath(name).stem: number for number, name in enumerate(self.frame_names or (), 1)}
        if frames and all(PureWindowsPath(file).stem in frames for file in files):
            return [frames[PureWindowsPath(file).stem] for file in files]
        return None


@dataclass
class Rows:
    """A file's content, not yet checked."""

    columns: dict[str, Any]
    """Arrays or lists named after the fields of `Tracks`. Only `frame` and `box` are needed."""
    class_names: dict[int, str] = field(default_factory=dict)
    locate: Callable[[int], str] = lambda row: f"box {row + 1}"
    """Where a row stands in the file."""
    first_frame: int = 1

    def has_identities(self) -> bool:
        return bool((np.asarray(self.columns.get("id", ()), float) >= 0).any())

    def detections(self) -> Detections:
        return Detections(**self._shared(), class_names=self.class_names)

    def tracks(self) -> Tracks:
        columns = self._shared()
        if len(columns["frame"]) and not self.has_identities():
            raise InputError("it has no identities, so it holds detections and not tracks or ground truth.")
        self._refuse(np.asarray(self.columns.get("id", ()), float) < 0, "the box has no identity, though others do")
        columns["id"] = self._whole("id", "identity")
        if "detection_index" in self.columns:
            columns["detection_index"] = self._whole("detection_index", "detection index")
        extras = {name: self.columns[name] for name in ("filled", "link_confidence") if name in self.columns}
        tracks = Tracks(**columns, **extras, class_names=self.class_names)
        if not np.isfinite(tracks.box).all():
            self._refuse(~np.isfinite(tracks.box).all(1), "a coordinate of the box is missing or not finite")
        if repeat := repeated_identity(tracks):
            first, second = repeat
            raise InputError(
                f"identity {tracks.id[first]} is in frame {tracks.frame[first] - 1 + self.first_frame} twice, "
                f"at {self.locate(first)} and {self.locate(second)}."
            )
        return tracks

    def _shared(self) -> dict[str, Any]:
        frame = self._whole("frame", "frame number") + (1 - self.first_frame)
        self._refuse(frame > MAX_FRAME, f"the frame number is above the limit of {MAX_FRAME:,}. Is it a timestamp?")
        self._refuse(
            frame == 0,
            f"frame {self.first_frame - 1}, but frames count from {self.first_frame}. If the file is numbered from "
            f"{self.first_frame - 1}, mend it with: trackwright convert IN OUT --first-frame {self.first_frame - 1}",
        )
        self._refuse(frame < 0, f"the frame number is too low: frames count from {self.first_frame}")
        ordered = np.sort(frame)
        if len(crowded := ordered[MAX_BOXES_A_FRAME:][ordered[MAX_BOXES_A_FRAME:] == ordered[:-MAX_BOXES_A_FRAME]]):
            self._refuse(frame == crowded[0], f"this frame has more boxes than the limit of {MAX_BOXES_A_FRAME:,}")
        classes = self._whole("class_id", "class") if "class_id" in self.columns else 0
        return {"frame": frame, "box": self.columns["box"], "score": self.columns.get("score", 1), "class_id": classes}

    def _whole(self, column: str, meaning: str) -> Integers:
        values = np.asarray(self.columns.get(column, ()), float)
        self._refuse(values != np.floor(values), f"the {meaning} is missing or not a whole number")
        self._refuse(np.abs(values) > _MAX_WHOLE, f"the {meaning} is too large")
        return values.astype(np.int64)

    def _refuse(self, wrong: Mask | np.bool_, cause: str) -> None:
        if wrong.any():
            raise InputError(f"{self.locate(int(wrong.argmax()))}: {cause}")


def repeated_identity(tracks: Tracks) -> tuple[int, int] | None:
    """Two rows with the same frame and identity, if there are any."""
    keys = np.sort(tracks.id * (MAX_FRAME + 1) + tracks.frame)
    if (keys[1:] != keys[:-1]).all():  # Quick, but huge identities wrap around, so equal keys prove nothing.
        return None
    order = np.lexsort((tracks.id, tracks.frame))
    repeats = np.flatnonzero((np.diff(tracks.frame[order]) == 0) & (np.diff(tracks.id[order]) == 0))
    return (int(order[repeats[0]]), int(order[repeats[0] + 1])) if len(repeats) else None


def corners(sized: Any) -> Floats:
    """Boxes of left, top, width, height as x1, y1, x2, y2."""
    box = np.array(sized, float, order="C").reshape(len(sized), 4)
    box[:, 2] += box[:, 0]
    box[:, 3] += box[:, 1]
    return box


def centred_corners(centred: Floats) -> Floats:
    """Boxes of centre x, centre y, width, height as x1, y1, x2, y2."""
    return np.hstack([centred[:, :2] - centred[:, 2:] / 2, centred[:, :2] + centred[:, 2:] / 2])


def sides(box: Floats) -> list[Floats]:
    """The columns left, top, width and height, ready to be written."""
    return [tidy(box[:, 0]), tidy(box[:, 1]), tidy(box[:, 2] - box[:, 0]), tidy(box[:, 3] - box[:, 1])]


def tidy(values: Floats) -> Floats:
    """Without the noise of arithmetic, so that 20.2 is not written as 20.200000000000003."""
    return np.round(values, 10)


def identities(table: Detections) -> Integers:
    return table.id if isinstance(table, Tracks) else np.full(len(table), -1)


def class_labels(table: Detections) -> dict[int, str]:
    """A name for each class in the table, in order of number. A class without one is called by its number."""
    return {number: table.class_names.get(number) or str(number) for number in np.unique(table.class_id).tolist()}


def number_classes(labels: Iterable[str]) -> tuple[list[int], dict[int, str]]:
    """Each label's class, and the classes' names. Labels that are all whole numbers are the classes themselves."""
    labels = [label or "0" for label in labels]
    known = sorted(set(labels))
    with suppress(ValueError):
        values = {label: 0.0 if label in MISSING else float(label.replace(",", ".")) for label in known}
        if all(value.is_integer() for value in values.values()):
            return [int(values[label]) for label in labels], {}
    numbers = {label: number for number, label in enumerate(known)}
    return [numbers[label] for label in labels], dict(enumerate(known))
