"""The built-in tracker with a trained network's embeddings and refined boxes. Needs torch."""

from collections.abc import Iterable, Iterator

import numpy as np

from trackwright.core.observations import Observation
from trackwright.core.tables import Tracks
from trackwright.methods.network_model import network_of
from trackwright.methods.refinement import Refinement
from trackwright.methods.sights import Sight, examine, sights_of
from trackwright.tracking.model import Model
from trackwright.tracking.recording import track_recording
from trackwright.vision.region_network import LOOK_LENGTH, RegionNetwork


def track_with_network(
    frames: Iterable[Observation], *, fps: float, frame_size: tuple[int, int] | None, model: Model, online: bool
) -> Tracks:
    network = network_of(model)
    lent = lend(network, sights_of(frames, network))
    return track_recording(lent, fps=fps, frame_size=frame_size, model=None, online=online)


def lend(network: RegionNetwork, seen: Iterable[tuple[Observation, Sight]]) -> Iterator[Observation]:
    """The rows that cannot be tracked stay, so that the others keep their places."""
    refinement = Refinement()
    for frame, sight in seen:
        found = refinement.applied(sight, examine(network, sight, sight.boxes))
        rows, looks = frame.detections.copy(), np.zeros((len(frame.detections), LOOK_LENGTH))
        rows[sight.places, :4], looks[sight.places] = found.boxes, found.looks
        yield frame._replace(detections=rows, embeddings=looks)
