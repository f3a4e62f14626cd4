"""A multi-object tracker that learns: from its own mistakes, from hindsight, and from your corrections."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trackwright.core.errors import InputError as InputError
    from trackwright.core.tables import Detections as Detections
    from trackwright.core.tables import Tracks as Tracks
    from trackwright.evaluation.report import write_report as write_report
    from trackwright.evaluation.scores import evaluate as evaluate
    from trackwright.io.formats import read_detections as read_detections
    from trackwright.io.formats import read_tracks as read_tracks
    from trackwright.io.formats import read_truth as read_truth
    from trackwright.pipeline.live import track_stream as track_stream
    from trackwright.pipeline.track import track as track
    from trackwright.pipeline.train import EventAware as EventAware
    from trackwright.pipeline.train import train as train
    from trackwright.scene.building.build import build_scene as build_scene
    from trackwright.scene.counting.count import count as count
    from trackwright.scene.lift import lift as lift
    from trackwright.scene.syncing.folder import read_sync as read_sync
    from trackwright.scene.syncing.sync import synchronise as synchronise
    from trackwright.scene.viewing.view import export_scene as export_scene
    from trackwright.scene.viewing.view import view_scene as view_scene
    from trackwright.tracking.model import Model as Model
    from trackwright.tracking.tracker import Tracker as Tracker

# Imported on first use, so that `import trackwright` and `--help` do not wait for Numba.
_HOMES = {
    "Detections": "core.tables",
    "EventAware": "pipeline.train",
    "InputError": "core.errors",
    "Model": "tracking.model",
    "Tracker": "tracking.tracker",
    "Tracks": "core.tables",
    "build_scene": "scene.building.build",
    "count": "scene.counting.count",
    "evaluate": "evaluation.scores",
    "export_scene": "scene.viewing.view",
    "lift": "scene.lift",
    "read_detections": "io.formats",
    "read_sync": "scene.syncing.folder",
    "read_tracks": "io.formats",
    "read_truth": "io.formats",
    "synchronise": "scene.syncing.sync",
    "track": "pipeline.track",
    "track_stream": "pipeline.live",
    "train": "pipeline.train",
    "view_scene": "scene.viewing.view",
    "write_report": "evaluation.report",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'trackwright' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"trackwright.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
