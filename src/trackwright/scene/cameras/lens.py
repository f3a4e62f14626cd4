"""Lens distortion, on normalised points: those of the plane one unit ahead of the camera."""

from typing import Literal

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike

from trackwright.core.arrays import Floats

LensModel = Literal["opencv", "fisheye", "tsai"]

_KNOTS = 4096
_ANGLES = np.linspace(1e-9, np.radians(88), _KNOTS)
_ROUNDS = 3
"""Of undoing the terms that are not radial. They are small, so each round gains about two digits."""


class Lens:
    """The radial part is a table, which is read in either direction and ends where the polynomial folds back.

    The coefficients are k1 k2 p1 p2 k3 k4 k5 k6 s1 s2 s3 s4 or the first few of them for `opencv`, k1 k2 k3 k4 for
    `fisheye`, and for `tsai` the one k of ideal = bent * (1 + k * bent**2).
    """

    def __init__(self, coefficients: ArrayLike, model: LensModel) -> None:
        k = np.zeros(12)
        k[: np.size(coefficients)] = np.ravel(coefficients)
        self._is_ideal = model != "fisheye" and not k.any()
        self._uneven = k[[2, 3, 8, 9, 10, 11]] * (model == "opencv")
        ideal = bent = np.tan(_ANGLES)
        if model == "opencv":
            bent = ideal * polyval(ideal**2, [1, *k[[0, 1, 4]]]) / polyval(ideal**2, [1, *k[5:8]])
        elif model == "fisheye":
            bent = _ANGLES * polyval(_ANGLES**2, [1, *k[:4]])
        else:
            ideal = bent * (1 + k[0] * bent**2)
        end = np.append((np.diff(ideal) <= 0) | (np.diff(bent) <= 0), True).argmax() + 1
        self._bend, self._unbend = _Stretch(ideal[:end], bent[:end]), _Stretch(bent[:end], ideal[:end])

    def distort(self, points: Floats) -> Floats:
        """(N, 2), NaN where the model no longer holds."""
        return points if self._is_ideal else self._bend(points) + self._shift(points)

    def undistort(self, points: Floats) -> Floats:
        if self._is_ideal:
            return points
        ideal = self._unbend(points)
        for _ in range(_ROUNDS if self._uneven.any() else 0):
            ideal = self._unbend(points - self._shift(ideal))
        return ideal

    def _shift(self, points: Floats) -> Floats:
        """OpenCV's tangential and thin-prism terms."""
        (p1, p2, s1, s2, s3, s4), (x, y) = self._uneven, points.T
        square, both = x * x + y * y, 2 * (p2 * x + p1 * y)
        return np.column_stack(
            [x * both + square * (p2 + s1 + s2 * square), y * both + square * (p1 + s3 + s4 * square)]
        )


class _Stretch:
    """Moves points from each of the rising `radii` to the new one. Evenly spaced knots are found without a search."""

    def __init__(self, radii: Floats, new_radii: Floats) -> None:
        knots = np.append(np.tan(np.arange(_KNOTS) * np.pi / 2 / _KNOTS), np.inf)
        self._factors = np.interp(knots, radii, new_radii / radii, right=np.nan)
        self._slopes = np.diff(self._factors, append=np.nan)

    def __call__(self, points: Floats) -> Floats:
        places = np.arctan(np.sqrt(np.einsum("ij,ij->i", points, points))) * (2 * _KNOTS / np.pi)
        knots = np.fmin(places, _KNOTS).astype(np.intp)
        return np.asarray(points * (self._factors[knots] + (places - knots) * self._slopes[knots])[:, None])
