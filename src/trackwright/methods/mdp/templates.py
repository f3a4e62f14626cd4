"""A target's templates, and the flow test from them to a box."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers, Records
from trackwright.methods.common import sizes
from trackwright.methods.mdp.views import View
from trackwright.vision.flow import FLOW, Tiling, median_flow, moved

N_TEMPLATES = 10
_TILING = Tiling(box=(30, 60), tile=(64, 96), points=(4, 6), levels=1)
_PATCH = Tiling(box=(12, 24), tile=(12, 24))
_TESTS_A_BATCH = 64


class Templates:
    """What the target looked like in ten of its frames. The anchor is the one that the Tracked policy follows."""

    def __init__(self, view: View, box: Floats) -> None:
        self.boxes = np.empty((N_TEMPLATES, 4))
        self.tiles = np.empty((N_TEMPLATES, *_TILING.tile[::-1]), np.uint8)
        self.patches = np.empty((N_TEMPLATES, np.prod(_PATCH.tile)), np.float32)
        self.overlaps = np.empty(N_TEMPLATES)
        self.anchor = 0
        self.write(slice(None), view, box, 1.0)
        for slot, corner in enumerate([(-1, -1), (-1, 1), (1, -1), (1, 1)], 1):
            self.write(slot, view, box + np.tile(0.01 * sizes(box) * corner, 2), 1.0)

    def write(self, slot: int | slice, view: View, box: Floats, overlap: float) -> None:
        self.boxes[slot], self.overlaps[slot] = box, overlap
        self.tiles[slot], self.patches[slot] = view.cut(box, _TILING), patch(view, box)

    def replace_worst(self, errors: Floats, view: View, box: Floats, overlap: float, *, as_anchor: bool) -> None:
        errors = np.where(np.isnan(errors), np.inf, errors)
        if as_anchor:
            self.anchor = int(errors.argmax())
        else:
            errors[self.anchor] = -1
        self.write(int(errors.argmax()), view, box, overlap)


def patch(view: View, box: Floats) -> Floats:
    """The box's pixels, such that the product of two patches is their normalised cross-correlation."""
    pixels = view.cut(box, _PATCH).ravel().astype(np.float32)
    pixels -= pixels.mean()
    return np.asarray(pixels / (np.linalg.norm(pixels) + 1e-6))


class FlowTest(NamedTuple):
    templates: Templates
    slots: Integers
    view: View
    box: Floats


def run_tests(tests: Sequence[FlowTest]) -> tuple[Records, Floats]:
    """By test and slot, the flow and the box that it found. Both are NaN where it is invalid or was not tried."""
    flows = np.full((len(tests), N_TEMPLATES), np.nan, FLOW)
    for start in range(0, len(tests), _TESTS_A_BATCH):
        batch = tests[start : start + _TESTS_A_BATCH]
        rows = np.repeat(np.arange(len(batch)), [len(test.slots) for test in batch])
        before = np.concatenate([test.templates.tiles[test.slots] for test in batch])
        after = np.array([test.view.cut(test.box, _TILING) for test in batch])[rows]
        flows[start + rows, np.concatenate([test.slots for test in batch])] = median_flow(before, after, _TILING)
    return flows, moved(np.array([test.box for test in tests]).reshape(-1, 1, 4), flows)
