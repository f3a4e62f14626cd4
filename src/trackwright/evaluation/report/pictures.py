"""A picture of each incident: its boxes, drawn over a crop of the footage if there is any."""

import logging
from base64 import b64encode
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.errors import InputError
from trackwright.evaluation.clear import Matches
from trackwright.evaluation.comparison import Side
from trackwright.evaluation.incidents import View
from trackwright.evaluation.report.markup import tag
from trackwright.io.footage import open_footage

log = logging.getLogger(__name__)

_SIZE = np.array([144, 168])
"""Of a picture on the page. Crops have at most this many pixels times `_SHARPNESS`, each way."""
_SHARPNESS = 1.25
_MARGIN, _MIN_ZOOM_PIXELS = 1.4, 48
_MAX_BYSTANDERS = 4
_JPEG_QUALITY = 70


class Shot(NamedTuple):
    matches: Matches
    view: View

    def window(self) -> tuple[Floats, float]:
        """The corner of the picture in the frame, and the picture's units for a pixel."""
        _, truth_row, track_row = self.view
        box = self.matches.tracks.box[track_row] if truth_row is None else self.matches.truth.box[truth_row]
        box = np.nan_to_num(box).clip(-1e9, 1e9)
        zoom = float((_SIZE / np.maximum(_MARGIN * (box[2:] - box[:2]), _MIN_ZOOM_PIXELS)).min())
        return (box[:2] + box[2:] - _SIZE / zoom) / 2, zoom


def draw_shots(shots: Sequence[Shot], pixels: Path | None) -> dict[Shot, Element]:
    """The pictures of one sequence. Its frames are fetched in order, so a video is decoded once at most."""
    ordered = sorted(shots, key=lambda shot: shot.view.frame)
    images = _images(pixels, [shot.view.frame for shot in ordered])
    return {shot: _picture(shot, image) for shot, image in zip(ordered, images, strict=True)}


def _images(pixels: Path | None, frames: list[int]) -> Iterator[Image | None]:
    footage = None
    try:
        footage = open_footage(pixels) if pixels and frames else None
    except InputError as error:
        log.warning("Errors are sketched without pixels: %s", error)
    for frame in frames:
        yield footage.image(frame) if footage and frame <= len(footage) else None


def _picture(shot: Shot, image: Image | None) -> Element:
    (matches, view), window = shot, shot.window()
    return tag(
        "svg.picture",
        *([] if image is None else _crop(image, *window)),
        *_boxes("truth", matches.truth, view.frame, view.truth_row, *window),
        *_boxes("track", matches.tracks, view.frame, view.track_row, *window),
        viewBox=f"0 0 {_SIZE[0]} {_SIZE[1]}",
        role="img",
        aria_label=f"Frame {view.frame}",
    )


def _crop(image: Image, corner: Floats, zoom: float) -> Iterator[Element]:
    import cv2

    low, high = (np.rint(point).clip(0, image.shape[1::-1]).astype(int) for point in (corner, corner + _SIZE / zoom))
    if (high > low).all():
        size = np.ceil((high - low) * min(zoom * _SHARPNESS, 1)).astype(int).tolist()
        crop = cv2.resize(image[low[1] : high[1], low[0] : high[0]], size, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1]
        source = f"data:image/jpeg;base64,{b64encode(jpeg.tobytes()).decode()}"
        yield tag("image", href=source, preserveAspectRatio="none", **_place((np.stack([low, high]) - corner) * zoom))


def _boxes(style: str, side: Side, frame: int, subject: int | None, corner: Floats, zoom: float) -> Iterator[Element]:
    """The boxes nearest the middle of the picture, and over them the one that it is about."""
    rows = np.arange(*np.searchsorted(side.frame, [frame, frame + 1]))
    corners = ((side.box[rows].reshape(-1, 2, 2) - corner) * zoom).clip(-_SIZE, 2 * _SIZE)
    visible = ((corners[:, 0] < _SIZE) & (corners[:, 1] > np.maximum(corners[:, 0], 0))).all(1)
    nearest = np.argsort(np.abs(corners.mean(1) - _SIZE / 2).sum(1))
    for place in nearest[(visible & (rows != subject))[nearest]][:_MAX_BYSTANDERS]:
        yield tag(f"rect.{style}", **_place(corners[place]))
    for place in np.flatnonzero(visible & (rows == subject)):
        yield tag(f"rect.{style}.subject", **_place(corners[place]))


def _place(corners: Floats) -> dict[str, int]:
    (left, top), (right, bottom) = np.rint(corners).astype(int).tolist()
    return {"x": left, "y": top, "width": right - left, "height": bottom - top}
