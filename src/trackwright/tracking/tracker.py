"""The built-in tracker, a frame at a time."""

from typing import TYPE_CHECKING, Any

from trackwright.core.arrays import Floats
from trackwright.core.observations import DEFAULT_FPS
from trackwright.tracking.engine import Engine
from trackwright.tracking.inputs import as_detections
from trackwright.tracking.model import ModelLike, as_model

if TYPE_CHECKING:
    pass


class Tracker:
    def __init__(
        self, fps: float = DEFAULT_FPS, frame_size: tuple[int, int] | None = None, model: ModelLike = None
    ) -> None:
        self.fps, self.model = float(fps), as_model(model)
        self._engine = Engine(self.model.policy, self.fps, frame_size)
        self._n = 0

    def update(self, detections: Any, frame: Any = None, time: float | None = None, embeddings: Any = None) -> Floats:
        self._n += 1
        return self._engine.advance(as_detections(detections), self._n / self.fps if time is None else time).copy()
