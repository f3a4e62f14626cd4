from dataclasses import replace

import numpy as np
import pytest
from footage import FPS, SIZE, busy_scene

from trackwright.learning.events import Ledger
from trackwright.synthetic.detector import SimulatedDetector, simulate_detections

CLEAN = SimulatedDetector(jitter=0.001, miss_rate=0, blind_below=0, occlusion_pull=0, duplicate_rate=0, false_rate=0)


def recall_and_precision(detector):
    truth = busy_scene()[0].truth
    found = simulate_detections(truth, SIZE, FPS, np.random.default_rng(0), detector, np.ones(len(truth)))
    hits = (Ledger(truth, found).identities >= 0).sum()
    return hits / len(truth), hits / len(found)


def test_each_fault_shows_only_when_asked_for():
    assert recall_and_precision(CLEAN) == pytest.approx((1, 1), abs=0.005)
    assert recall_and_precision(replace(CLEAN, miss_rate=0.2))[0] < 0.9
    assert recall_and_precision(replace(CLEAN, false_rate=0.5))[1] < 0.8
    assert recall_and_precision(replace(CLEAN, duplicate_rate=0.5))[1] < 0.9


@pytest.mark.parametrize("seed", range(10))
def test_a_random_detector_gives_ordered_finite_boxes_and_repeats(seed):
    def detect():
        rng = np.random.default_rng(seed)
        return simulate_detections(busy_scene()[0].truth, SIZE, FPS, rng, SimulatedDetector.random(rng))

    found = detect()
    assert np.isfinite(found.box).all()
    assert ((found.score >= 0) & (found.score <= 1)).all()
    assert (np.diff(found.frame) >= 0).all()
    np.testing.assert_array_equal(found.box, detect().box)
