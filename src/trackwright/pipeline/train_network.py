"""Training the network of `tracktor` and `motdt` on labelled footage."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trackwright.core.errors import InputError, needs_extra
from trackwright.learning.recording import Recording
from trackwright.learning.validation import labelled_parts, scores_of, split
from trackwright.methods.variant import Variant
from trackwright.synthetic.detector import simulate_detections
from trackwright.tracking.model import Model, as_model
from trackwright.vision.architecture import Architecture

log = logging.getLogger(__name__)
_TRAINING_SHARE = 0.85
_MOST_CHECKED_PARTS, _MOST_CHECKED_FRAMES = 8, 150


@dataclass(frozen=True, kw_only=True)
class NetworkTraining:
    """How to train `tracktor` or `motdt`."""

    architecture: Architecture | None = None
    """In place of the default. A model that training starts from keeps its own."""
    pretrained: bool = True
    """Download the backbone's ImageNet weights."""
    head_steps: int = 1000
    steps: int = 100
    """End to end, after the heads' own."""
    mixed_precision: bool = False
    """On a GPU that has bfloat16, in training and in tracking with the model."""


def train_network(
    recordings: Sequence[Recording], method: str, given: Model | None, settings: NetworkTraining, seed: int
) -> Model:
    """Learn from the start of each recording, and check on its end. A given model that scores better is kept."""
    with needs_extra("torch", "Training an image network"):
        from trackwright.learning.network_training import TRACKERS, new_network, train_heads, train_whole
        from trackwright.learning.takes import takes_of
        from trackwright.methods.network_model import model_of, network_of, on_best_device, variant_of

    name, _, words = method.partition(":")
    variant, rng = variant_of(given) if given else Variant.of(words), np.random.default_rng(seed)
    if given and (settings.architecture or not settings.pretrained):
        raise InputError("A model brings its own network, so training that starts from one takes no other.")
    parts = [_with_boxes(part, rng) for recording in recordings for part in labelled_parts(_with_pixels(recording))]
    starts, ends = split(parts, _TRAINING_SHARE)
    if not starts:
        raise InputError("There is too little to learn from: training needs several labelled frames.")
    network = (
        network_of(given) if given else new_network(settings.architecture or Architecture(), settings.pretrained, seed)
    )
    network = on_best_device(network, settings.mixed_precision)
    takes = takes_of(starts, network, rng)
    if not takes:
        raise InputError("There is too little to learn from: none of the labelled frames can be read.")
    train_heads(network, takes, settings.head_steps, seed)
    train_whole(network, takes, settings.steps, seed, TRACKERS[name] if variant.is_seat else None)
    new = model_of(network, name, variant)

    checked = [ends[place] for place in rng.permutation(len(ends))[:_MOST_CHECKED_PARTS]]
    checked = [part.part(np.arange(min(part.length, _MOST_CHECKED_FRAMES)) + 1) for part in checked]
    after = scores_of([(part, new) for part in checked], online=True)["HOTA"]
    old = given or as_model(None)
    before = scores_of([(part if given else part.with_cues(), old) for part in checked], online=True)["HOTA"]
    kept = given if given and before >= after else new
    if given:
        verdict = ", which is no better, so the old model is kept" if kept is given else ""
        log.info("HOTA on held-out frames went from %.1f to %.1f%s.", before, after, verdict)
    else:
        log.info("HOTA on held-out frames is %.1f, online. The built-in tracker scores %.1f there.", after, before)
    notes = {"trained_on": sorted({part.name for part in parts}), "before": before, "after": after}
    return replace(
        kept, notes=kept.notes | notes | {"improved": after > before, "mixed_precision": settings.mixed_precision}
    )


def _with_pixels(recording: Recording) -> Recording:
    if not recording.has_pixels:
        raise InputError(f"{recording.name} has no video or images, and a network learns from pixels.")
    return recording


def _with_boxes(recording: Recording, rng: np.random.Generator) -> Recording:
    if recording.detections:
        return recording
    log.info("%s has no detections, so a detector is simulated from its labels.", recording.name)
    assert recording.frame_size
    found = simulate_detections(recording.counted_truth(), recording.frame_size, recording.fps, rng)
    return replace(recording, detections=found.by_frame(), looks=None)
