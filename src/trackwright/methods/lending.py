"""The built-in tracker with a trained network's embeddings and refined boxes. Needs torch."""

from collections.abc import Iterable

import numpy as np

from trackwright.core.observations import Observation
from trackwright.core.tables import Tracks
from trackwright.methods.network_model import network_of
from trackwright.methods.sights import Regions, Sight, examine, sights_of
from trackwright.tracking.model import Model
from trackwright.tracking.recording import track_recording


def track_with_network(
    frames: Iterable[Observation], *, fps: float, frame_size: tuple[int, int] | None, model: Model, online: bool
) -> Tracks:
    network = network_of(model)
    lent = (lend(frame, sight, examine(network, sight, sight.boxes)) for frame, sight in sights_of(frames, network))
    return track_recording(lent, fps=fps, frame_size=frame_size, model=None, online=online)


def lend(frame: Observation, sight: Sight, found: Regions) -> Observation:
    """The rows that cannot be tracked stay, so that the others keep their places."""
    rows, looks = frame.detections.copy(), np.zeros((len(frame.detections), found.looks.shape[1]))
    rows[sight.places, :4], looks[sight.places] = found.boxes, found.looks
    return frame._replace(detections=rows, embeddings=looks)
