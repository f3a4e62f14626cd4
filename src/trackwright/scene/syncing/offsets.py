"""One offset for each video, from the offsets between pairs of them, some of which may be wrong."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from trackwright.core.arrays import Floats, Integers

MAX_DISAGREEMENT_SECONDS = 0.25
"""Sound needs this long for 85 m."""
_GIVEN_WEIGHT = 1e4


class Match(NamedTuple):
    seconds: float
    """How long after the pair's first video its second starts."""
    lead: float
    """How many times better this offset fits than the next best. It is infinite for one that the user gave."""


Pair = tuple[int, int]


class Fit(NamedTuple):
    offsets: Floats
    """Only those of one group can be compared."""
    groups: Integers
    kept: dict[Pair, Match]


def fit_offsets(count: int, matches: Mapping[Pair, Match]) -> Fit:
    """Least squares, from which matches that contradict the rest are taken out one at a time.

    The matches of a lone ring are equally suspect. Of those, only one that is far clearer than the weakest is kept.
    """
    kept = dict(matches)
    while True:
        firsts, seconds = np.array(list(kept), int).reshape(-1, 2).T
        measured, lead = np.array(list(kept.values())).reshape(-1, 2).T
        weight = np.where(np.isinf(lead), _GIVEN_WEIGHT, 1.0)
        design = (np.eye(count)[seconds] - np.eye(count)[firsts]) * weight[:, None]
        inverse = np.linalg.pinv(design, rtol=1e-9)
        offsets = inverse @ (measured * weight)
        # A residual is divided by the share of it that shows, which is none for a match that no ring checks.
        residual = abs(design @ offsets - measured * weight)
        shown = 1 - (design * inverse.T).sum(1)
        suspicion = np.where((shown > 1e-6) & np.isfinite(lead), residual / np.sqrt(shown.clip(1e-6)), 0)
        if not suspicion.any() or (residual / shown.clip(1e-6))[suspicion.argmax()] <= MAX_DISAGREEMENT_SECONDS:
            return Fit(offsets, connected_components(design.T @ design != 0)[1], kept)
        suspect = suspicion > 0.999 * suspicion.max()
        wrong = suspect & (lead < 2 * lead[suspect].min())
        kept = {pair: match for (pair, match), out in zip(kept.items(), wrong, strict=True) if not out}


def highest_peaks(values: Floats, count: int, reach: int) -> list[int]:
    """The places of up to `count` highest values, each more than `reach` from the higher ones."""
    left = values.astype(float)
    peaks: list[int] = []
    while len(peaks) < count and np.isfinite(left).any():
        peaks.append(int(left.argmax()))
        left[max(peaks[-1] - reach, 0) : peaks[-1] + reach + 1] = -np.inf
    return peaks
