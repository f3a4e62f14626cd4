"""The Identity metrics (Ristani et al., 2016): each object may have one track for the whole sequence."""

from trackwright.core.assignment import assign
from trackwright.evaluation.comparison import Comparison, Counts
from trackwright.evaluation.matching import MIN_IOU, run_starts


def count(comparison: Comparison) -> Counts:
    shared_frames = comparison.sum_by_pair((comparison.overlaps.ious >= MIN_IOU).astype(float))
    starts = run_starts(comparison.pair_truth, len(comparison.truth.ids))
    chosen = assign(starts, comparison.pair_track, shared_frames, len(comparison.tracks.ids))
    return {"IDTP": float(shared_frames[chosen[chosen >= 0]].sum())}


def score(counts: Counts) -> dict[str, float]:
    hits, true, found = (int(counts[name]) for name in ("IDTP", "GT_Dets", "Dets"))
    return {
        "IDF1": 100 * hits / max(1, (true + found) / 2),
        "IDR": 100 * hits / max(1, true),
        "IDP": 100 * hits / max(1, found),
        "IDTP": hits,
        "IDFN": true - hits,
        "IDFP": found - hits,
    }
