"""The papers' trackers, and the one way to run any method on a recording."""

from collections.abc import Iterable
from importlib import import_module

from trackwright.core.errors import InputError
from trackwright.core.observations import Observation
from trackwright.core.tables import Tracks
from trackwright.tracking.model import BUILTIN, Model, ModelLike, as_model

METHODS = {
    BUILTIN: ("tracking.recording", "track_recording"),
    "lp2d": ("methods.lp2d", "track_lp2d"),
    "mdp": ("methods.mdp.tracker", "track_mdp"),
}
"""Each method's module and function, imported when it is first used."""


def track_frames(
    frames: Iterable[Observation],
    *,
    fps: float,
    frame_size: tuple[int, int] | None,
    method: str | None = None,
    model: ModelLike = None,
    online: bool = False,
) -> Tracks:
    """Track a recording. The method defaults to the model's, and the model to the one that the method ships."""
    method, loaded = choose_method(method, model)
    module, function = METHODS[method]
    track = getattr(import_module(f"trackwright.{module}"), function)
    tracks: Tracks = track(frames, fps=fps, frame_size=frame_size, model=loaded, online=online)
    return tracks


def choose_method(method: str | None, model: ModelLike) -> tuple[str, Model | None]:
    """The method named, or else the model's, with the model if one is given."""
    loaded = None if model is None else as_model(model)
    if method is None:
        method = loaded.method if loaded else BUILTIN
    if method not in METHODS:
        raise InputError(f"There is no method '{method}'. The methods are {', '.join(METHODS)}.")
    if loaded and loaded.method != method:
        raise InputError(f"This model is for the method '{loaded.method}', not for '{method}'.")
    return method, loaded
