"""Labelled footage as the region network's training holds it: decoded, varied and put through the backbone once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from torch import Tensor

from trackwright.core.arrays import Floats, Image, Integers, Mask
from trackwright.core.tables import Tracks
from trackwright.evaluation.protocols import split_truth
from trackwright.io.progress import progress
from trackwright.learning.events import Ledger
from trackwright.learning.recording import Recording
from trackwright.methods.sights import Sight, blind_sights
from trackwright.synthetic.detector import occlusion
from trackwright.vision.camera_motion import CameraMotion
from trackwright.vision.region_network import RegionNetwork

_TAKE_FRAMES = 32
_MOST_TAKES = 64
_MOST_FEATURE_BYTES = 1_200_000_000
_MOST_HIDDEN = 0.75


class Picture(NamedTuple):
    pixels: list[Tensor] | Image
    """Its fixed features, or once those fill their share of memory, the scaled image."""
    frame_size: tuple[int, int]
    warp: Floats | None
    mirrored: bool = False

    def shown(self, sight: Sight, network: RegionNetwork) -> Sight:
        fixed = self.pixels if isinstance(self.pixels, list) else network.fixed_features(self.pixels)
        return replace(sight, frame_size=self.frame_size, warp=self.warp, maps=network.features(fixed))

    def placed(self, rows: Floats) -> Floats:
        """Rows that start with a box of the footage, for this picture."""
        rows = rows.copy()
        if self.mirrored:
            rows[:, [0, 2]] = self.frame_size[0] - rows[:, [2, 0]]
        return rows


@dataclass(frozen=True, eq=False)
class Still:
    """A labelled frame."""

    picture: Picture
    sight: Sight
    identities: Integers
    """Of the sight's detections."""
    truth: Tracks
    visible: Mask
    """For each row of the truth."""
    distractors: Floats
    complete: bool

    def shown(self, network: RegionNetwork) -> Sight:
        return self.picture.shown(self.sight, network)


class Take(NamedTuple):
    """Labelled frames in a row, all varied in the same way."""

    stills: list[Still]
    recording: int
    """Takes of one recording lie together in order, and share their identities."""
    fps: float


def takes_of(recordings: Sequence[Recording], network: RegionNetwork, rng: np.random.Generator) -> list[Take]:
    """Long footage is sampled. Recordings that differ only in their detections share their pictures."""
    alike = defaultdict(list)
    for index, recording in enumerate(recordings):
        assert recording.source
        alike[recording.source.pixels, recording.originals.tobytes(), recording.truth.box.tobytes()].append(index)
    stretches = []
    for indices in alike.values():
        frames = np.unique(recordings[indices[0]].counted_truth().frame)
        stretches += [(indices, part) for part in np.array_split(frames, max(round(len(frames) / _TAKE_FRAMES), 1))]
    chosen = np.sort(rng.permutation(len(stretches))[:_MOST_TAKES])

    room, pictures = _MOST_FEATURE_BYTES, defaultdict(list)
    for indices, frames in progress([stretches[place] for place in chosen], "Reading the footage"):
        shot = _pictures(recordings[indices[0]], frames, network, rng)
        for number, picture in shot.items():
            if room > 0 and not isinstance(picture.pixels, list):
                fixed = [level.half().cpu() for level in network.fixed_features(picture.pixels)]
                shot[number], room = picture._replace(pixels=fixed), room - sum(level.nbytes for level in fixed)
        for index in indices if shot else ():
            pictures[index].append(shot)
    return [
        Take(stills, index, recordings[index].fps)
        for index, shots in pictures.items()
        for stills in _labelled(recordings[index], shots)
    ]


def _pictures(
    recording: Recording, frames: Integers, network: RegionNetwork, rng: np.random.Generator
) -> dict[int, Picture]:
    """The frames that are not damaged. Neighbours are nearly alike, so varying each once is variety enough."""
    assert recording.source and recording.source.footage
    footage, camera, pictures, originals = recording.source.footage, CameraMotion(), {}, recording.originals
    mirrored, zoom, stride = bool(rng.random() < 0.5), rng.uniform(0.75, 1.2), network.strides[-1]
    for number in frames.tolist():
        image = footage.image(int(originals[number])) if originals[number] <= len(footage) else None
        if image is None:
            continue
        picture = Picture(image, (image.shape[1], image.shape[0]), None, mirrored)
        scaled = network.scaled(image)
        scale = np.divide(scaled.shape[1::-1], picture.frame_size)
        scaled = np.asarray(cv2.flip(scaled, 1)) if mirrored else scaled
        warp = camera.warp(
            scaled, picture.placed(recording.truth.box[recording.truth.frame == number]) * [*scale, *scale]
        )
        size = (np.array(scaled.shape[1::-1]) * zoom / stride).round().clip(1).astype(int) * stride
        pictures[number] = picture._replace(
            pixels=_relit(np.asarray(cv2.resize(scaled, size.tolist())), rng),
            warp=None if warp is None else warp * [*scale, 1] / scale[:, None],
        )
    return pictures


def _relit(image: Image, rng: np.random.Generator) -> Image:
    gains = rng.lognormal(0, 0.12) * rng.lognormal(0, 0.03, 3)
    levels = 255 * gains * np.linspace(0, 1, 256)[:, None, None] ** rng.lognormal(0, 0.15)
    return np.asarray(cv2.LUT(image, levels.clip(0, 255).astype(np.uint8)))


def _labelled(recording: Recording, shots: list[dict[int, Picture]]) -> list[list[Still]]:
    truth, distractors = recording.counted_truth(), split_truth(recording.truth)[1]
    identities = Ledger(truth, recording.boxes, recording.unknown(recording.boxes)).identities
    visible, wanted = occlusion(truth)[0] < _MOST_HIDDEN, {number for shot in shots for number in shot}
    sights = {sight.number: sight for _, sight in blind_sights(recording.observations()) if sight.number in wanted}

    def still(number: int, picture: Picture) -> Still:
        now, sight = truth.frame == number, sights[number]
        return Still(
            picture,
            replace(sight, detections=picture.placed(sight.detections)),
            identities[recording.boxes.frame == number],
            replace(truth[now], box=picture.placed(truth.box[now])),
            visible[now],
            picture.placed(distractors.box[distractors.frame == number]),
            bool(recording.complete[number]),
        )

    return [[still(*item) for item in shot.items()] for shot in shots]
