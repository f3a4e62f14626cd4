"""Lines and zones. A point is a complex number here, x + iy."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trackwright.core.arrays import Floats, Mask
from trackwright.core.errors import InputError
from trackwright.scene.reading import MAX_COORDINATE

Points: TypeAlias = NDArray[np.complex128]

MAX_CORNERS = 1000


def as_complex(points: Floats) -> Points:
    return np.ascontiguousarray(points, np.float64).view(np.complex128)[:, 0]


def as_line(name: str, coordinates: ArrayLike) -> Floats:
    """The ends (2, 2), from x1, y1, x2, y2 or from two points."""
    ends = _as_points(f"The line {name!r}", coordinates)
    if len(ends) != 2 or (ends[0] == ends[1]).all():
        raise InputError(f"The line {name!r} needs two different ends: x1,y1,x2,y2.")
    return ends


def as_zone(name: str, coordinates: ArrayLike) -> Floats:
    """The corners (N, 2), from those of a polygon in order, or from two opposite ones of a rectangle."""
    corners = _as_points(f"The zone {name!r}", coordinates)
    if len(corners) == 2:
        corners = np.column_stack([corners[[0, 1, 1, 0], 0], corners[[0, 0, 1, 1], 1]])
    corners = corners[(corners != np.roll(corners, -1, axis=0)).any(1)]
    if len(corners) > MAX_CORNERS:
        raise InputError(f"The zone {name!r} has more corners than the limit of {MAX_CORNERS}.")
    if _crosses_itself(as_complex(corners)):
        raise InputError(f"The outline of the zone {name!r} crosses itself. Give its corners in order round it.")
    if len(corners) < 3 or thickness(as_complex(corners)) <= 1e-9 * np.ptp(corners, axis=0).max():
        raise InputError(f"The zone {name!r} has no area. It needs three corners that are not on one line.")
    return np.asarray(corners)


def thickness(corners: Points) -> float:
    """Area over perimeter: a quarter of a square's side, and half of a strip's width."""
    sides = np.roll(corners, -1) - corners
    return float(abs(((corners - corners[0]).conj() * sides).imag.sum()) / 2 / np.abs(sides).sum())


def along(points: Points, start: complex, end: complex) -> Points:
    """In the line's own terms, in which it runs from 0 to 1."""
    return (points - start) * (1 / (end - start))


def locate(points: Points, corners: Points) -> tuple[Mask, Floats]:
    """Whether each point is in the polygon, and how far it is from its outline."""
    inside, distance = np.zeros(len(points), bool), np.full(len(points), np.inf)
    for start, end in zip(corners, np.roll(corners, -1), strict=True):
        local = along(points, start, end)
        inside ^= ((start.imag > points.imag) != (end.imag > points.imag)) & (
            (local.imag > 0) == (end.imag > start.imag)
        )
        np.minimum(distance, np.abs(local - local.real.clip(0, 1)) * abs(end - start), out=distance)
    return inside, distance


def _as_points(title: str, coordinates: ArrayLike) -> Floats:
    try:
        points = np.asarray(coordinates, float).reshape(-1, 2)
    except (TypeError, ValueError):
        raise InputError(f"{title} must be pairs of numbers, such as x1,y1,x2,y2.") from None
    if not (np.abs(points) <= MAX_COORDINATE).all():
        raise InputError(f"{title} has a coordinate that is not finite, or far too large.")
    return points


def _crosses_itself(corners: Points) -> bool:
    sides = np.roll(corners, -1) - corners
    heights = ((corners - corners[:, None]) / sides[:, None]).imag.round(9)
    straddles = heights * np.roll(heights, -1, axis=1) < 0
    return bool((straddles & straddles.T).any())
