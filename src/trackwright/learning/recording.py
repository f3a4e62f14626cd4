"""Labelled footage, as training reads it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.core.observations import Observation
from trackwright.core.tables import Detections, Tracks
from trackwright.evaluation.protocols import on_distractors, split_truth
from trackwright.io.progress import progress
from trackwright.io.sources import Source
from trackwright.tracking.engine import NO_EMBEDDINGS, Frame
from trackwright.tracking.gating import are_valid

_LONGEST_GAP_SECONDS = 20.0
"""No method remembers an object for so long."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Recording:
    name: str
    truth: Tracks
    """With its ignored rows, in order of frame."""
    detections: Detections | None
    """In order of frame. Where there are none, training simulates detectors."""
    fps: float
    frame_size: tuple[int, int] | None
    length: int
    complete: Mask
    """By frame number: whether every object is labelled there. Only then is an unmatched box known to be false."""
    smoothed: bool = False
    """Whether the detections are a tracker's own boxes, which are steadier than any detector's."""
    looks: Floats | None = None
    """An appearance descriptor for each detection."""
    poses: Floats | None = None
    """By frame number, the (3, 3) camera motion from frame 1."""
    source: Source | None = None
    """Where the pixels are, for methods that need them."""
    source_frames: Integers | None = None
    """By frame number, the source's frame, if that differs."""

    @classmethod
    def of(
        cls, source: Source, truth: Tracks, detections: Detections | None, complete_frames: Integers | None = None
    ) -> "Recording":
        """Unless `complete_frames` says otherwise, a frame with any label is taken to have them all.

        Long stretches without a box are cut short, so that a stray frame number costs nothing.
        """
        listed = np.union1d(truth.frame, detections.frame if detections else 1)
        length = int(max(source.length, listed.max()))
        starts = np.union1d(listed, 0)
        spans = np.minimum(np.diff(starts, append=length + 1), int(_LONGEST_GAP_SECONDS * source.fps) + 2)
        kept = np.repeat(starts + spans - spans.cumsum(), spans) + np.arange(spans.sum())
        complete = np.isin(kept, truth.frame if complete_frames is None else complete_frames)
        truth = replace(truth, frame=np.searchsorted(kept, truth.frame))
        if detections is not None:
            detections = detections[are_valid(np.column_stack([detections.box, detections.score]))].by_frame()
            detections.frame = np.searchsorted(kept, detections.frame)
        return cls(
            name=source.name,
            truth=truth.by_frame(),
            detections=detections,
            fps=source.fps,
            frame_size=source.frame_size,
            length=len(kept) - 1,
            complete=complete,
            source=source,
            source_frames=kept if len(kept) <= length else None,
        )

    def part(self, frames: Integers, fps: float | None = None) -> "Recording":
        """These frames, in this order, numbered from 1."""
        numbers = np.zeros(self.length + 1, np.int64)
        numbers[frames] = np.arange(1, len(frames) + 1)

        def rows_of(table: Detections) -> Integers:
            first, last = np.searchsorted(table.frame, (frames.min(), frames.max() + 1))
            rows = first + np.flatnonzero(numbers[table.frame[first:last]])
            return np.asarray(rows[np.argsort(numbers[table.frame[rows]], kind="stable")])

        truth, detections, looks = self.truth[rows_of(self.truth)], None, None
        truth.frame = numbers[truth.frame]
        if self.detections is not None:
            rows = rows_of(self.detections)
            detections, looks = self.detections[rows], None if self.looks is None else self.looks[rows]
            detections.frame = numbers[detections.frame]
        padded = np.append(0, frames)
        return replace(
            self,
            truth=truth,
            detections=detections,
            fps=fps or self.fps,
            length=len(frames),
            complete=self.complete[padded],
            looks=looks,
            poses=None if self.poses is None else self.poses[padded],
            source_frames=self.originals[padded],
        )

    @cached_property
    def originals(self) -> Integers:
        """By frame number, the source's frame."""
        return np.arange(self.length + 1) if self.source_frames is None else self.source_frames

    @property
    def has_pixels(self) -> bool:
        return bool(self.source and self.source.pixels)

    @property
    def boxes(self) -> Detections:
        """The detections, for code that needs them."""
        assert self.detections is not None
        return self.detections

    def counted_truth(self) -> Tracks:
        """The rows that count, with identities numbered from 0."""
        counted, _ = split_truth(self.truth)
        counted.id = np.unique(counted.id, return_inverse=True)[1]
        return counted

    def unknown(self, boxes: Detections) -> Mask:
        """The boxes that are not to be called false: on distractors, or where labels may be lacking."""
        return on_distractors(self.truth, boxes) | ~self.complete[boxes.frame]

    def observations(self, with_images: bool = False) -> Iterator[Observation]:
        table, footage = self.boxes, self.source.footage if with_images and self.source else None
        rows = np.column_stack([table.box, table.score, table.class_id])
        edges = table.edges(np.arange(1, self.length + 1)).tolist()
        for number, (start, stop) in enumerate(pairwise(edges), 1):
            looks = None if self.looks is None else self.looks[start:stop]
            original = int(self.originals[number])
            image = footage.image(original) if footage and original <= len(footage) else None
            yield Observation(number, (number - 1) / self.fps, rows[start:stop], image, looks)

    def with_cues(self) -> "Recording":
        """With the appearance and camera motion that the built-in tracker takes from pixels, if there are any."""
        if self.detections is None or not self.has_pixels:
            return self
        from trackwright.vision.appearance import DESCRIPTOR_LENGTH, describe
        from trackwright.vision.camera_motion import CameraMotion

        camera, looks, poses = CameraMotion(), [], [np.eye(3)]
        for _, _, boxes, image, _ in progress(self.observations(True), f"Reading {self.name}", self.length):
            looks.append(np.zeros((len(boxes), DESCRIPTOR_LENGTH), "f4") if image is None else describe(image, boxes))
            warp = None if image is None else camera.warp(image, boxes)
            poses.append(poses[-1] if warp is None else np.vstack([warp, (0, 0, 1)]) @ poses[-1])
        return replace(self, looks=np.concatenate(looks), poses=np.array(poses))

    def frames(self) -> list[Frame]:
        """As the built-in tracker's engine takes them."""
        warps: list[Floats | None] = [None] * self.length
        if self.poses is not None:
            warps[1:] = np.ascontiguousarray((self.poses[2:] @ np.linalg.inv(self.poses[1:-1]))[:, :2])
        return [
            Frame(seen.detections, seen.time, NO_EMBEDDINGS if seen.embeddings is None else seen.embeddings, warp)
            for seen, warp in zip(self.observations(), warps, strict=True)
        ]
