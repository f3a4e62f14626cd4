"""How to track. This module is light, so that a process that only hands out work does not load the tracker."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trackwright.pipeline.detect import Classes, Detector
    from trackwright.tracking.model import ModelLike


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Whatever the source. `track` explains the fields."""

    detector: "Detector | None" = None
    classes: "Classes" = None
    detect_every: int | None = None
    online: bool = False
    method: str | None = None
    model: "ModelLike" = None
