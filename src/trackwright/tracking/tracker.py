"""The built-in tracker, a frame at a time."""

from collections import deque
from os import PathLike
from typing import Any

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.errors import InputError
from trackwright.core.observations import DEFAULT_FPS
from trackwright.io.tensors import Arrays, read_arrays, under, write_arrays
from trackwright.tracking.engine import Engine, Frame
from trackwright.tracking.inputs import as_rows
from trackwright.tracking.intake import Intake
from trackwright.tracking.model import BUILTIN, Model, ModelLike, as_model
from trackwright.tracking.rewind.rewinder import Rewinder

_STATE, _STATE_VERSION = "tracker state", 1
_LONGEST_DELAY_SECONDS = 600


class Tracker:
    """Gives identities to each frame's detections.

    Args:
        fps: The frame rate, which sets the time between calls that give no `time`. It is 30 if not given.
        frame_size: Width and height, in the boxes' units. It tells an object that leaves from one that is hidden.
        model: A trained model or its file, in place of the built-in one.
        delay: Seconds of hindsight. Raising it mends more identities and gaps, and `update` answers that much later.
    """

    def __init__(
        self,
        fps: float | None = None,
        frame_size: tuple[int, int] | None = None,
        model: ModelLike = None,
        delay: float = 0.0,
    ) -> None:
        if not 0 <= delay <= _LONGEST_DELAY_SECONDS:
            raise InputError(f"delay must be between 0 and {_LONGEST_DELAY_SECONDS} seconds, not {delay}")
        fps = DEFAULT_FPS if fps is None else fps
        self.model = as_model(model)
        self._engine = Engine(self.model.policy, fps, frame_size)
        self.fps, self.delay = float(fps), float(delay)
        self.lag = max(round(delay * fps), 1) if delay else 0
        """The delay in frames: `update` returns the rows of the frame given this many calls earlier."""
        self._intake = Intake(self._engine, self.fps)
        self._ready: deque[Floats] = deque()
        self._rewinder = Rewinder(self._engine) if delay else None

    def update(self, detections: Any, frame: Any = None, time: float | None = None, embeddings: Any = None) -> Floats:
        """Track one frame. Call it for frames without detections too.

        Args:
            detections: (N, 5) or (N, 6) rows of x1, y1, x2, y2, score and class, supervision's `Detections`,
                ultralytics' `Boxes`, or None. Scores may have any scale, higher being better. At most 20,000
                boxes, of which at most 1,000,000 pairs overlap.
            frame: The image, as (height, width, 3) bytes. It gives camera motion and appearance.
            time: In seconds, from any origin. Give it when frames are skipped or uneven.
            embeddings: (N, D) appearance vectors of any length and scale, used in place of the image's colours.

        Returns:
            (M, 8) rows of x1, y1, x2, y2, id, score, class and the detection's index, which is -1 for a box
            predicted through a gap.
        """
        if frame is None and embeddings is None and self._rewinder is None:  # The shortest way, which copies no input.
            return self._engine.advance(as_rows(detections), self._intake.tick(time)).copy()
        taken = self._intake.take(detections, frame, time, embeddings)
        if self._rewinder is None:
            return self._engine.advance(*taken).copy()
        self._rewinder.frames.append(Frame(*taken))
        if not self._ready and self._rewinder.n_open_frames > self.lag:
            # A third of the delay is settled at once, which costs little hindsight and saves most of the work.
            self._settle(self._rewinder, self.lag // 3 + 1)
        return self._ready.popleft() if self._ready else np.empty((0, 8))

    def flush(self) -> list[Floats]:
        """The rows of each frame that a delay still holds back, for the end of a stream."""
        if self._rewinder and self._rewinder.n_open_frames:
            self._settle(self._rewinder, self._rewinder.n_open_frames)
        held, self._ready = list(self._ready), deque()
        return held

    def _settle(self, rewinder: Rewinder, n_frames: int) -> None:
        rows, counts, _, _ = rewinder.settle(n_frames)
        self._ready.extend(np.split(rows[:, :8].copy(), counts.cumsum()[:-1]))

    @property
    def dropped(self) -> int:
        """How many detections were left out for a NaN, no size or swapped corners."""
        return self._rewinder.n_dropped if self._rewinder else int(self._engine.scene["n_dropped"][0])

    def save(self, path: str | PathLike[str]) -> None:
        """Write everything that `load` needs to go on as if there had been no break, the model included."""
        write_arrays(path, _STATE, _STATE_VERSION, *self.__getstate__())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Tracker":
        tracker = cls.__new__(cls)
        tracker.__setstate__(read_arrays(path, _STATE, _STATE_VERSION))
        return tracker

    def __getstate__(self) -> tuple[Arrays, dict[str, Any]]:
        parts = {
            "model": self.model.weights,
            "engine": self._engine.to_arrays(),
            "intake": self._intake.to_arrays(),
            "rewinder": self._rewinder.to_arrays() if self._rewinder else {},
            "ready": {str(index): rows for index, rows in enumerate(self._ready)},
        }
        arrays = {f"{part}.{name}": values.copy() for part, named in parts.items() for name, values in named.items()}
        return arrays, {"fps": self.fps, "delay": self.delay, "model_notes": self.model.notes}

    def __setstate__(self, state: tuple[Arrays, dict[str, Any]]) -> None:
        arrays, header = state
        model = Model(BUILTIN, under("model", arrays), header["model_notes"])
        Tracker.__init__(self, header["fps"], model=model, delay=header["delay"])
        self._engine.restore(under("engine", arrays))
        self._intake.restore(under("intake", arrays))
        if self._rewinder:
            self._rewinder.restore(under("rewinder", arrays))
        ready = under("ready", arrays)
        self._ready.extend(ready[str(index)] for index in range(len(ready)))
