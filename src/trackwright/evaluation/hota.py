"""Higher Order Tracking Accuracy (Luiten et al., 2021)."""

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.evaluation.comparison import Comparison, Counts
from trackwright.evaluation.matching import EPSILON

ALPHAS = np.arange(0.05, 0.99, 0.05)
"""The IoU thresholds over which HOTA is averaged."""


def count(comparison: Comparison) -> Counts:
    cells = comparison.overlaps
    truth_length = comparison.truth.lengths[comparison.pair_truth]
    track_length = comparison.tracks.lengths[comparison.pair_track]
    in_row = np.bincount(cells.rows, cells.ious)[cells.rows]
    in_column = np.bincount(cells.columns, cells.ious)[cells.columns]
    rivals = in_row + in_column - cells.ious
    together = comparison.sum_by_pair(cells.ious / rivals * (rivals > EPSILON))
    alignment = together / (truth_length + track_length - together)

    matched = cells.match(alignment[comparison.pair] * cells.ious)
    ious = cells.ious[matched]
    passed = np.searchsorted(ALPHAS - EPSILON, ious, "right")
    pairs, pair = np.unique(comparison.pair[matched], return_inverse=True)
    hits = _sum_at_each_alpha(pair, len(pairs), passed, None)
    truth_length, track_length = truth_length[pairs, None], track_length[pairs, None]
    return {
        "HOTA_TP": hits.sum(0),
        "AssA": (hits**2 / (truth_length + track_length - hits)).sum(0),
        "AssRe": (hits**2 / truth_length).sum(0),
        "AssPr": (hits**2 / track_length).sum(0),
        "LocA": _sum_at_each_alpha(np.zeros_like(pair), 1, passed, ious)[0],
    }


def _sum_at_each_alpha(group: Integers, n_groups: int, passed: Integers, weights: Floats | None) -> Floats:
    """(groups, alphas): the total weight of a group's matches, each of which reaches the `passed` lowest alphas."""
    levels = len(ALPHAS) + 1
    totals = np.bincount(group * levels + passed, weights, n_groups * levels).reshape(n_groups, levels)
    return totals[:, :0:-1].cumsum(1, dtype=float)[:, ::-1]


def curves(counts: Counts) -> dict[str, Floats]:
    """Each figure at each of `ALPHAS`, as a ratio."""
    hits, true, found = np.asarray(counts["HOTA_TP"]), counts["GT_Dets"], counts["Dets"]
    parts = {
        "DetA": hits / np.maximum(1, true + found - hits),
        "DetRe": hits / np.maximum(1, true),
        "DetPr": hits / np.maximum(1, found),
        **{name: counts[name] / np.maximum(1, hits) for name in ("AssA", "AssRe", "AssPr")},
        "LocA": np.where(hits > 0, counts["LocA"] / np.maximum(1, hits), 1),
    }
    return {"HOTA": np.sqrt(parts["DetA"] * parts["AssA"]), **parts, "OWTA": np.sqrt(parts["DetRe"] * parts["AssA"])}


def score(counts: Counts) -> dict[str, float]:
    figures = curves(counts)
    hota, location = figures["HOTA"][0], figures["LocA"][0]
    figures |= {"HOTA(0)": hota, "LocA(0)": location, "HOTALocA(0)": hota * location}
    return {name: 100 * float(curve.mean()) for name, curve in figures.items()}
