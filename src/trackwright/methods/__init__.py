"""The papers' trackers, and the one way to run any method on a recording."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from importlib import import_module

from trackwright.core.errors import InputError, needs_extra
from trackwright.core.observations import Observation
from trackwright.core.tables import Tracks
from trackwright.methods.variant import NETWORK_METHODS, Variant
from trackwright.tracking.model import BUILTIN, Model, ModelLike, as_model

METHODS = {
    BUILTIN: ("tracking.recording", "track_recording"),
    "lp2d": ("methods.lp2d", "track_lp2d"),
    "mdp": ("methods.mdp.tracker", "track_mdp"),
    "motdt": ("methods.motdt", "track_motdt"),
    "tracktor": ("methods.tracktor", "track_tracktor"),
}
"""Each method's module and function, imported when it is first used."""
_LENDING = ("methods.lending", "track_with_network")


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
    if method in NETWORK_METHODS and loaded is None:
        raise InputError(
            f"The method '{method}' needs a network trained on footage like yours, and none is shipped. Train one with "
            f"`trackwright train LABELLED_SEQUENCES --method {method} -o network.safetensors`, and then track with "
            "`--model network.safetensors`."
        )
    has_network = loaded is not None and loaded.method in NETWORK_METHODS
    module, function = _LENDING if has_network and method == BUILTIN else METHODS[method]
    with needs_extra("torch", "A model with an image network") if has_network else nullcontext():
        track = getattr(import_module(f"trackwright.{module}"), function)
    tracks: Tracks = track(frames, fps=fps, frame_size=frame_size, model=loaded, online=online)
    return tracks


def choose_method(method: str | None, model: ModelLike) -> tuple[str, Model | None]:
    """The method named, or else the model's, with the model if one is given.

    A network serves `tracktor`, `motdt` and the built-in tracker alike. It takes on a variant that `method` names.
    """
    loaded = None if model is None else as_model(model)
    if method is None:
        method = loaded.method if loaded else BUILTIN
    method, _, words = str(method).partition(":")
    if method not in METHODS:
        raise InputError(f"There is no method '{method}'. The methods are {', '.join(METHODS)}.")
    if words and method not in NETWORK_METHODS:
        raise InputError(f"The method '{method}' has no variants.")
    if loaded and loaded.method in NETWORK_METHODS and method in (*NETWORK_METHODS, BUILTIN):
        if not isinstance(loaded.notes, dict):
            raise InputError("This model is damaged: its notes describe no network.")
        notes = loaded.notes | {"variant": str(Variant.of(f"{loaded.notes.get('variant', '')},{words}"))}
        return method, replace(loaded, method=loaded.method if method == BUILTIN else method, notes=notes)
    if loaded and loaded.method != method:
        raise InputError(f"This model is for the method '{loaded.method}', not for '{method}'.")
    return method, loaded
