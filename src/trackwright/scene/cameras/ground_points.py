"""A fixed camera from points whose place is known both in the image and on the ground."""

import logging
import re

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.errors import InputError
from trackwright.io.formats.columns import floats
from trackwright.io.formats.delimited import Delimited
from trackwright.scene.cameras.calibration import Homography, refuse_degrees
from trackwright.scene.reading import MAX_COORDINATE

log = logging.getLogger(__name__)

_DOUBTFUL_MISFIT, _WORST_MISFIT = 0.02, 0.06
"""Of a point, as a share of the span of all in the image. A wide lens explains the first, and not the second."""
_FLAT = 0.003
"""Points whose spread in one direction is below this share of that in another are taken to be in line."""
_IMAGE, _GROUND = "(image|img|pixels?|px|screen)", "(world|w|ground|map|real|m|metres|meters)"
_COLUMNS = {
    "u": rf"{_IMAGE}?(u|cols?|columns?){_IMAGE}?|{_IMAGE}x{_IMAGE}?|x{_IMAGE}|px",
    "v": rf"{_IMAGE}?(v|rows?){_IMAGE}?|{_IMAGE}y{_IMAGE}?|y{_IMAGE}|py",
    "x": rf"{_GROUND}?(x|east|easting){_GROUND}?",
    "y": rf"{_GROUND}?(y|north|northing){_GROUND}?",
    "z": rf"{_GROUND}?z{_GROUND}?",
}


def fit_homography(pixels: Floats, ground: Floats) -> Homography:
    """The view in which the ground points (N, 2) lie nearest their pixels (N, 2)."""
    import cv2

    if len(pixels) < 4:
        raise InputError(f"it takes four ground points with coordinates to place the camera, not {len(pixels)}.")
    if not (known := (np.abs(np.hstack([pixels, ground])) <= MAX_COORDINATE).all(1)).all():
        raise InputError(f"point {known.argmin() + 1} lacks a number, or has one above {MAX_COORDINATE:,}.")
    if np.abs(pixels).max() <= 1:
        raise InputError("the points' places in the image are shares of its size. They must be pixels.")
    refuse_degrees(ground)
    _check_spread(ground, "on the ground")
    _check_spread(pixels, "in the image")
    centre = ground.mean(0)  # OpenCV fits in single precision, which is too coarse for a map grid.
    to_image = cv2.findHomography(ground - centre, pixels)[0]
    seen = np.column_stack([ground - centre, np.ones(len(ground))]) @ to_image.T
    if (seen[:, 2] <= 0).any():
        raise InputError("no camera sees the ground points in this order. Are the coordinates of two exchanged?")
    misfits = np.hypot(*(seen[:, :2] / seen[:, 2:] - pixels).T)
    share = misfits.max() / np.hypot(*np.ptp(pixels, axis=0))
    complaint = (
        f"ground points disagree, by up to {misfits.max():.0f} pixels at the one near "
        f"({', '.join(f'{value:.0f}' for value in pixels[misfits.argmax()])}). Is one mistyped, or not on the ground?"
    )
    if share > _WORST_MISFIT:
        raise InputError(f"the {complaint}")
    if share > _DOUBTFUL_MISFIT:
        log.warning("The %s", complaint)
    uncentre = np.eye(3)
    uncentre[:2, 2] = centre
    return Homography(uncentre @ np.linalg.inv(to_image))


def parse_ground_points(text: Delimited, frame_size: tuple[int, int] | None) -> Homography:
    places = _find_columns(text.header) if text.header else dict(zip("uvxy", range(4), strict=True))
    table = text.read(places)
    if "z" in places and np.nan_to_num(table["z"].to_numpy()).any():
        raise InputError("ground points lie on the ground, so z must be 0.")
    pixels = floats(table, "u", "v")
    calibration = fit_homography(pixels, floats(table, "x", "y"))
    if frame_size and (outside := (pixels > frame_size).any(1)).any():  # A court's corner may well be out of view.
        message = "Ground point %d lies outside the frames of %dx%d. Were the points taken on a larger image?"
        log.warning(message, outside.argmax() + 1, *frame_size)
    return calibration


def _find_columns(header: list[str]) -> dict[str, int]:
    keys = [re.sub(r"[\W_]", "", name.lower()) for name in header]
    found = {
        name: [at for at, key in enumerate(keys) if re.fullmatch(spellings, key)]
        for name, spellings in _COLUMNS.items()
    }
    if any(len(found[name]) != 1 for name in "uvxy"):
        raise InputError(
            f"the header ({', '.join(header)[:200]}) must name u and v, in pixels, and x and y, in metres, once each."
        )
    return {name: places[0] for name, places in found.items() if places}


def _check_spread(points: Floats, where: str) -> None:
    """Four points of which no three are in line leave one way only to map the points onto themselves."""
    even, spread, _ = np.linalg.svd(points - points.mean(0), full_matrices=False)
    if spread[1] <= _FLAT * spread[0]:
        raise InputError(f"the ground points are collinear: they lie on one line {where}. Spread them over an area.")
    rows = np.column_stack([even * np.sqrt(len(points)), np.ones(len(points))])
    equations = np.block([[rows, 0 * rows, -rows[:, :1] * rows], [0 * rows, rows, -rows[:, 1:2] * rows]])
    strengths = np.linalg.svd(equations, compute_uv=False)
    if strengths[7] < _FLAT * strengths[0]:
        raise InputError(
            f"all ground points but one are collinear {where}, or two coincide. "
            "There must be four of which no three lie on one line."
        )
