"""Ranking the places where tracks may be wrong: by the odds of a mistake, and by the harm that it does."""

from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.special import expit

from trackwright.core.arrays import Floats, Integers, Records
from trackwright.io.tensors import Arrays, read_arrays
from trackwright.review.doubts import KINDS, SUSPECT
from trackwright.review.evidence import Evidence
from trackwright.review.rows import NO_ROWS, between, joined

WEIGHTS_FILE, WEIGHTS_KIND, WEIGHTS_VERSION = Path(__file__).with_name("doubts.safetensors"), "doubts", 1
"""A small perceptron, which benchmarks/review_doubts.py fits."""
_STRETCH_BOXES, _MARGIN_SECONDS = 100_000, 5.0
_LEAST_PROBABILITY = 0.15
_FIX_WEIGHT, _STAKE_POWER = 2.0, 0.4
_CUT_WEIGHT = 0.5
"""A cut only ends a wrong link, where a merge or a swap also makes the right one."""


def find_suspects(tracks: list[Records], fps: float, frame_size: tuple[int, int] | None) -> Records:
    """Worst first. A long recording is searched a stretch at a time, which bounds the memory."""
    weights, found = read_arrays(WEIGHTS_FILE, WEIGHTS_KIND, WEIGHTS_VERSION)[0], [np.zeros(0, SUSPECT)]
    frames = np.sort(np.concatenate([NO_ROWS["frame"], *(rows["frame"] for rows in tracks)]))
    margin = _MARGIN_SECONDS * fps
    for first, stop in pairwise(np.unique(np.append(frames[::_STRETCH_BOXES], frames[-1:] + 1)).tolist()):
        if evidence := gather(joined(between(rows, first - margin, stop + margin) for rows in tracks), fps, frame_size):
            a, b = evidence.places()
            suspects = ranked(evidence, a, b, judge(evidence.features(a, b), weights))
            found.append(suspects[(suspects["frames"][:, 1] >= first) & (suspects["frames"][:, 1] < stop)])
    suspects = np.concatenate(found)
    return suspects[np.argsort(-suspects["priority"], kind="stable")]


def gather(rows: Records, fps: float, frame_size: tuple[int, int] | None) -> Evidence | None:
    usable = ~rows["filled"] & (rows["box"][:, 2:] > rows["box"][:, :2]).all(1) & np.isfinite(rows["score"])
    return Evidence(rows.compress(usable), fps, frame_size) if usable.any() else None


def judge(features: Floats, weights: Arrays) -> Floats:
    """For each place, the probabilities that an identity error is there, and that the proposed fix is right."""
    hidden = np.maximum(features @ weights["hidden"] + weights["hidden_bias"], 0)
    return np.asarray(expit(hidden @ weights["output"] + weights["output_bias"]))


def ranked(evidence: Evidence, a: Integers, b: Integers, probabilities: Floats) -> Records:
    held, likeliest = evidence.rows["held"], probabilities.max(1)
    priority = probabilities @ (1, _FIX_WEIGHT) * evidence.stakes(a, b) ** _STAKE_POWER
    priority[evidence.id[a] == evidence.id[b]] *= _CUT_WEIGHT
    order = np.argsort(-priority, kind="stable")
    order = order[((likeliest >= _LEAST_PROBABILITY) & ~(held[a] & held[b]))[order]]
    order = order[_distinct(evidence, a[order], b[order])]
    pairs = np.column_stack([a[order], b[order]])
    suspects = np.zeros(len(order), SUSPECT)
    suspects["boxes"], suspects["frames"] = evidence.rows["serial"][pairs], evidence.frame[pairs]
    suspects["join"], suspects["probability"] = np.not_equal(*evidence.id[pairs].T), likeliest[order]
    suspects["kind"], suspects["priority"] = _kinds(evidence, *pairs.T), priority[order]
    return suspects


def _distinct(evidence: Evidence, a: Integers, b: Integers) -> list[int]:
    """Leave out each place that asks about the same tracks in the same moment as one before it."""
    asked: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
    kept = []
    places = np.column_stack([evidence.id[a], evidence.id[b], evidence.frame[a], evidence.frame[b]]).tolist()
    for place, (one, other, before, after) in enumerate(places):
        questions = {("after", one): before, ("before", other): after, (*sorted((one, other)),): after}
        if not any(abs(frame - near) <= evidence.moment for key, frame in questions.items() for near in asked[key]):
            kept.append(place)
            for key, frame in questions.items():
                asked[key].append(frame)
    return kept


def _kinds(evidence: Evidence, a: Integers, b: Integers) -> Integers:
    joins, odds = evidence.id[a] != evidence.id[b], evidence.odds(a, b)
    ends = joins & (evidence.frame[evidence.last[a]] < evidence.frame[b] + evidence.moment)
    starts = joins & (evidence.frame[evidence.first[b]] > evidence.frame[a] - evidence.moment)
    leaves, enters = evidence.margin(a) < 0.1, evidence.margin(b) < 0.1
    signs = {
        "stray": ~joins & (b <= a),
        "duplicate": evidence.frame[a] == evidence.frame[b],
        "return": ends & starts & leaves & enters,
        "end": ends & ~leaves,
        "start": starts & ~enters,
        "passes": odds[:, 2] != odds[:, 3],
        "crossing": joins,
        "jump": evidence.surprise(a, b) > 0.5 * np.sqrt(abs(evidence.frame[b] - evidence.frame[a])),
    }
    return np.select(list(signs.values()), [KINDS.index(kind) for kind in signs], KINDS.index("link"))
